package source

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"
)

// A bundle is a version of an extension that loaded successfully.
//
// On disk it is named STEM.file or STEM.pkg, and in format 1 it holds:
//
//	the line "starhost bundle 1"
//	a field: the time, as 8 big-endian bytes of Unix nanoseconds
//	a field: the cache
//	for each name that was read, in order, three fields:
//		the name; one that ends in "/" stands for that package's list of pages
//		"data", "missing" or "error"
//		the bytes, nothing, or the error's text
//	the CRC-32 (IEEE) of all the above, as 4 big-endian bytes
//
// A field is its length as a uvarint, then that many bytes.
//
// A helper file has a helper marker instead, so that a new process need not run
// the file to find that it registers no extension. A marker starts with the line
// "starhost helper 1" and has an empty cache.
type bundle struct {
	files          fileSet
	cache          []byte
	readAt         time.Time // the time by which all files had been read
	isHelperMarker bool
}

const (
	bundleHeader        = "starhost bundle 1\n"
	helperMarkerHeader  = "starhost helper 1\n"
	fileBundleSuffix    = ".file"
	packageBundleSuffix = ".pkg"
)

func getBundleName(entry Entry) string {
	if _, ok := getPackageDir(entry.Name); ok {
		return entry.GetStem() + packageBundleSuffix
	}
	return entry.GetStem() + fileBundleSuffix
}

// parseBundleName is the inverse of getBundleName: it returns the entry name for a bundle's
// file name, or "" if name is not one.
func parseBundleName(name string) string {
	if pkg, ok := strings.CutSuffix(name, packageBundleSuffix); ok {
		return pkg + packageEntrySuffix
	}
	if stem, ok := strings.CutSuffix(name, fileBundleSuffix); ok {
		return stem + sourceSuffix
	}
	return ""
}

func (b *bundle) encodeToBytes() []byte {
	encoded := []byte(bundleHeader)
	if b.isHelperMarker {
		encoded = []byte(helperMarkerHeader)
	}
	appendField := func(data []byte) { encoded = append(binary.AppendUvarint(encoded, uint64(len(data))), data...) }
	appendField(binary.BigEndian.AppendUint64(nil, uint64(b.readAt.UnixNano())))
	appendField(b.cache)
	for _, name := range slices.Sorted(maps.Keys(b.files)) {
		result := b.files[name]
		kind, data := "data", result.data
		if result.isMissing() {
			kind = "missing"
		} else if result.err != nil {
			kind, data = "error", []byte(result.err.Error())
		}
		appendField([]byte(name))
		appendField([]byte(kind))
		appendField(data)
	}
	return appendChecksum(encoded)
}

func appendChecksum(data []byte) []byte {
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

var errMalformed = errors.New("malformed field encoding")

// decodeBundle returns a bundle that shares memory with data.
func decodeBundle(data []byte) (*bundle, error) {
	checksumOffset := len(data) - crc32.Size
	rest, isBundle := bytes.CutPrefix(data[:max(checksumOffset, 0)], []byte(bundleHeader))
	isHelperMarker := false
	if !isBundle {
		rest, isHelperMarker = bytes.CutPrefix(rest, []byte(helperMarkerHeader))
	}
	if !isBundle && !isHelperMarker {
		return nil, errors.New("invalid header: expected bundle format 1")
	}
	if crc32.ChecksumIEEE(data[:checksumOffset]) != binary.BigEndian.Uint32(data[checksumOffset:]) {
		return nil, errors.New("checksum mismatch")
	}
	fields := make([][]byte, 0, 8)
	for len(rest) > 0 {
		size, prefixLength := binary.Uvarint(rest)
		if prefixLength <= 0 || size > uint64(len(rest)-prefixLength) {
			return nil, errMalformed
		}
		fields = append(fields, slices.Clip(rest[prefixLength:][:size]))
		rest = rest[prefixLength:][size:]
	}
	if len(fields)%3 != 2 || len(fields[0]) != 8 {
		return nil, errMalformed
	}

	b := &bundle{files: fileSet{}, isHelperMarker: isHelperMarker, readAt: time.Unix(0, int64(binary.BigEndian.Uint64(fields[0])))}
	if len(fields[1]) > 0 {
		b.cache = fields[1]
	}
	for file := range slices.Chunk(fields[2:], 3) {
		var result readResult
		switch string(file[1]) {
		case "data":
			result.data = file[2]
		case "missing":
			result.err = fs.ErrNotExist
		case "error":
			result.err = errors.New(string(file[2]))
		default:
			return nil, errMalformed
		}
		b.files[string(file[0])] = result
	}
	return b, nil
}
