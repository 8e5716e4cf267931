package state

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strconv"

	"github.com/starhost-dev/starhost/builtins/state/internal/table"
)

// A file of format 1 has two buckets. Numbers are big-endian, and checksummed(x) is x followed by its
// CRC-32, because bbolt has no checksums on data.
//
//	meta     "format" → "1"
//	         "tally"  → checksummed(count:8 lastSequence:8)
//	         "size"   → checksummed(bytes:8 transactionID:8), optional
//	entries  id(key)  → len(key):4 checksummed(sequence:8 key) checksummed(value)
//
// "size" caches the total size of the keys and values. It is valid only if the file's last transaction wrote it.
// Every later format must keep the "format" key in the meta bucket.
const (
	formatVersion = 1

	metaBucket    = "meta"
	formatKey     = "format"
	statsKey      = "tally"
	sizeKey       = "size"
	entriesBucket = "entries"
)

// maxUnhashedKeyLength is the length of the longest key whose id contains the key instead of its hash.
const maxUnhashedKeyLength = 128

// encodeKeyID maps any key to a valid bbolt key, which must be non-empty and short.
func encodeKeyID(key string) []byte {
	if len(key) <= maxUnhashedKeyLength {
		return append([]byte{'k'}, key...)
	}
	sum := sha256.Sum256([]byte(key))
	return append([]byte{'h'}, sum[:]...)
}

func checkFormat(data []byte) error {
	version, err := strconv.Atoi(string(data))
	switch {
	case err != nil || version < 1:
		return newCorruptionError("format version is missing or invalid")
	case version > formatVersion:
		return fmt.Errorf("%w: got format %d, expected %d; upgrade to read it", ErrNewerFormat, version, formatVersion)
	}
	return nil
}

func encodeStats(stats table.Stats) []byte {
	return encodePair(stats.KeyCount, stats.LastSequence)
}

func decodeStats(data []byte) (table.Stats, error) {
	keyCount, lastSequence, ok := decodePair(data)
	if !ok {
		return table.Stats{}, newCorruptionError("checksum mismatch in the key count")
	}
	return table.Stats{KeyCount: keyCount, LastSequence: lastSequence}, nil
}

func encodeSize(size int64, transactionID int) []byte {
	return encodePair(uint64(size), uint64(transactionID))
}

func decodeSize(data []byte, lastTransactionID int) (size int64, isUnknown bool) {
	storedSize, transactionID, ok := decodePair(data)
	if !ok || transactionID != uint64(lastTransactionID) {
		return 0, true
	}
	return int64(storedSize), false
}

func encodePair(first, second uint64) []byte {
	return appendChecksum(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, first), second), 0)
}

func decodePair(data []byte) (first, second uint64, ok bool) {
	if data, ok = verifyChecksum(data); !ok || len(data) != 16 {
		return 0, 0, false
	}
	return binary.BigEndian.Uint64(data), binary.BigEndian.Uint64(data[8:]), true
}

func encodeEntry(e table.Entry) []byte {
	data := make([]byte, 0, 4+8+len(e.Key)+len(e.Value)+2*crc32.Size)
	data = binary.BigEndian.AppendUint32(data, uint32(len(e.Key)))
	data = binary.BigEndian.AppendUint64(data, e.Sequence)
	data = appendChecksum(append(data, e.Key...), 4)
	return appendChecksum(append(data, e.Value...), len(data))
}

// decodeEntry decodes the entry stored under storedID. It returns the value separately, with its
// checksum unverified, so that listing keys never reads a large value.
func decodeEntry(storedID, data []byte) (e table.Entry, checksummedValue []byte, err error) {
	if len(data) >= 4 {
		end := 4 + 8 + uint64(binary.BigEndian.Uint32(data)) + crc32.Size
		if head, ok := verifyChecksum(data[4:min(end, uint64(len(data)))]); ok && end <= uint64(len(data)) {
			e = table.Entry{Key: string(head[8:]), Sequence: binary.BigEndian.Uint64(head)}
			e.Size = int64(len(e.Key) + len(data[end:]) - crc32.Size)
			if e.IsPresent() && string(encodeKeyID(e.Key)) == string(storedID) {
				return e, data[end:], nil
			}
		}
	}
	return table.Entry{}, nil, newCorruptionError("checksum mismatch in a key")
}

// appendChecksum appends the CRC-32 of data[start:] to data.
func appendChecksum(data []byte, start int) []byte {
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data[start:]))
}

func verifyChecksum(data []byte) (content []byte, ok bool) {
	contentLength := len(data) - crc32.Size
	if contentLength < 0 {
		return nil, false
	}
	return data[:contentLength], binary.BigEndian.Uint32(data[contentLength:]) == crc32.ChecksumIEEE(data[:contentLength])
}

func newCorruptionError(format string, args ...any) error {
	return fmt.Errorf("%w: %s; restore it from a backup, or move it elsewhere to start with empty state",
		ErrCorrupt, fmt.Sprintf(format, args...))
}
