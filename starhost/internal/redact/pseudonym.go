package redact

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// A pseudonym consists of a kind, "_", the encrypted value in base32, and a terminator. The terminator is
// not in base32Alphabet, so the end is unambiguous whatever follows. A pseudonym reveals only the kind and
// the length of the value.
const (
	base32Alphabet      = "abcdefghijklmnopqrstuvwxyz234567"
	pseudonymTerminator = "0"
)

type pseudonymKind string

const (
	emailKind   pseudonymKind = "email"
	ipv4Kind    pseudonymKind = "ip"
	ipv6Kind    pseudonymKind = "ipv6"
	accountKind pseudonymKind = "account"
	idKind      pseudonymKind = "id"
)

// encodeValue returns value as bytes, in a compact binary form for the kinds that have one canonical
// format.
func (k pseudonymKind) encodeValue(value string) []byte {
	switch k {
	case ipv4Kind:
		address, _ := netip.ParseAddr(value) // findIPv4 has validated value.
		return address.AsSlice()
	case accountKind:
		accountID, _ := strconv.ParseUint(value, 10, 40) // Twelve digits fit in 40 bits.
		return binary.BigEndian.AppendUint64(nil, accountID)[3:]
	}
	return []byte(value)
}

func (k pseudonymKind) decodeValue(data []byte) string {
	switch k {
	case ipv4Kind:
		return netip.AddrFrom4([4]byte(data)).String()
	case accountKind:
		return fmt.Sprintf("%012d", binary.BigEndian.Uint64(append(make([]byte, 3), data...)))
	}
	return string(data)
}

func (s *StrictMasker) encryptPseudonym(kind pseudonymKind, value string) string {
	return string(kind) + "_" + s.cipher.encryptValue(kind, kind.encodeValue(value)) + pseudonymTerminator
}

// decryptPseudonym returns the original value of a match of findPseudonym, or pseudonym itself if it fails
// authentication with this key.
func (s *StrictMasker) decryptPseudonym(pseudonym string) string {
	kind, ciphertext, _ := strings.Cut(strings.TrimSuffix(pseudonym, pseudonymTerminator), "_")
	data, ok := s.cipher.decryptValue(pseudonymKind(kind), ciphertext)
	if !ok {
		return pseudonym
	}
	return pseudonymKind(kind).decodeValue(data)
}

func findPseudonym(text string) (start, end int) {
	for i := range iterateIndexes(text, "_") {
		if start, end = findPseudonymAt(text, i); end > 0 {
			return start, end
		}
	}
	return 0, 0
}

// findPseudonymAt returns the range of the pseudonym candidate whose "_" is at underscoreIndex. It checks
// only the syntax.
func findPseudonymAt(text string, underscoreIndex int) (start, end int) {
	if !strings.HasPrefix(text[underscoreIndex:], "_") {
		return 0, 0
	}
	end = skipRun(text, underscoreIndex+1, base32Char)
	if (end-underscoreIndex-1)*5/8 <= tagSize || !strings.HasPrefix(text[end:], pseudonymTerminator) {
		return 0, 0
	}
	for _, kind := range [...]pseudonymKind{emailKind, ipv4Kind, ipv6Kind, accountKind, idKind} {
		if strings.HasSuffix(text[:underscoreIndex], string(kind)) {
			return underscoreIndex - len(kind), end + len(pseudonymTerminator)
		}
	}
	return 0, 0
}

// tagSize is 80 bits: a forgery succeeds once in 2^80 attempts, and a key stream collision becomes likely
// only at about 2^40 values.
const tagSize = 10

// sivCipher implements deterministic authenticated encryption. An HMAC-SHA-256 of the kind and the value is
// both the authentication tag and the initial counter for AES-256-CTR.
type sivCipher struct {
	macKey   []byte
	block    cipher.Block
	encoding *base32.Encoding
}

func newSIVCipher(key []byte) sivCipher {
	if len(key) == 0 {
		key = []byte(rand.Text())
	}
	block, _ := aes.NewCipher(computeMAC(key, "pseudonym encryption", nil)) // A 32-byte key is always valid.
	return sivCipher{
		macKey:   computeMAC(key, "pseudonym authentication", nil),
		block:    block,
		encoding: base32.NewEncoding(base32Alphabet).WithPadding(base32.NoPadding),
	}
}

func computeMAC(key []byte, label string, data []byte) []byte {
	hasher := hmac.New(sha256.New, key)
	hasher.Write([]byte(label + "\x00"))
	hasher.Write(data)
	return hasher.Sum(nil)
}

func (s sivCipher) encryptValue(kind pseudonymKind, data []byte) string {
	message := slices.Concat(computeMAC(s.macKey, string(kind), data)[:tagSize], data)
	s.applyKeyStream(message)
	return s.encoding.EncodeToString(message)
}

func (s sivCipher) decryptValue(kind pseudonymKind, text string) (data []byte, ok bool) {
	message, err := s.encoding.DecodeString(text)
	if err != nil || len(message) < tagSize || s.encoding.EncodeToString(message) != text {
		return nil, false
	}
	s.applyKeyStream(message)
	tag, data := message[:tagSize], message[tagSize:]
	return data, hmac.Equal(tag, computeMAC(s.macKey, string(kind), data)[:tagSize])
}

// applyKeyStream encrypts or decrypts, in place, the bytes of message after the tag.
func (s sivCipher) applyKeyStream(message []byte) {
	var counter [aes.BlockSize]byte
	copy(counter[:], message[:tagSize])
	cipher.NewCTR(s.block, counter[:]).XORKeyStream(message[tagSize:], message[tagSize:])
}
