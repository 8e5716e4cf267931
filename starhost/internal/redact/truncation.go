package redact

import "strings"

// TrimTruncation takes the head and tail that remain after truncation, and removes from both any fragment of a
// secret that the truncation may have split. [SecretMasker.MaskText] would not recognize such a fragment.
func (s *SecretMasker) TrimTruncation(head, tail string) (trimmedHead, trimmedTail string) {
	if s == nil {
		return head, tail
	}
	// Moving a boundary can split another occurrence, so repeat until none is split.
	end, start := len(head), 0
	for hasMoved := true; hasMoved; {
		hasMoved = false
		for _, variant := range s.variants {
			for i := max(0, end-len(variant.text)+1); i < end; i++ {
				if strings.HasPrefix(variant.text, head[i:min(len(head), i+len(variant.text))]) {
					end, hasMoved = i, true
				}
			}
			for i := min(len(tail), start+len(variant.text)-1); i > start; i-- {
				if strings.HasSuffix(variant.text, tail[max(0, i-len(variant.text)):i]) {
					start, hasMoved = i, true
				}
			}
		}
	}
	return head[:end], tail[start:]
}

// maxTrimLength is the maximum number of bytes that [StrictMasker.TrimTruncation] removes on each side.
const maxTrimLength = 4096

// TrimTruncation is [SecretMasker.TrimTruncation] for values that are matched by pattern. A fragment of such a value cannot be
// recognized, so it removes the last word of head and the first word of tail.
func (s *StrictMasker) TrimTruncation(head, tail string) (trimmedHead, trimmedTail string) {
	if s == nil {
		return head, tail
	}
	end, start := len(head), 0
	for end > max(0, len(head)-maxTrimLength) && !urlDelimiter.containsByte(head[end-1]) {
		end--
	}
	for start < min(len(tail), maxTrimLength) && !urlDelimiter.containsByte(tail[start]) {
		start++
	}
	return head[:end], tail[start:]
}
