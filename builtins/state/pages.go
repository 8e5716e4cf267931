package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/fnv"
	"io"
	"os"
	"sort"
)

// bbolt does not validate its file. Most corruption causes a recoverable panic, but some causes
// unbounded recursion or allocation, and some goes undetected. This file checks for those cases, only
// in the pages that bbolt is about to use. The layouts are those of bbolt's format 2, in native byte
// order.
const (
	// Every page: id:8 type:2 count:2 overflow:4, then count elements.
	pageHeaderSize = 16
	branchType     = 0x01 // an element is offset:4 keySize:4 child:8
	leafType       = 0x02 // an element is flags:4 offset:4 keySize:4 valueSize:4
	freeListType   = 0x10 // an element is page:8
	elementSize    = 16

	// Field offsets in the file header, which starts at pageHeaderSize in pages 0 and 1.
	pageSizeOffset  = 8
	rootOffset      = 16
	freeListOffset  = 32
	pageCountOffset = 40
	txIDOffset      = 48
	checksumOffset  = 56
	headerSize      = 64

	maxDepth = 32 // of a B+tree; a deeper tree must contain a cycle
)

func readUint16(data []byte, offset int) uint64 {
	return uint64(binary.NativeEndian.Uint16(data[offset:]))
}
func readUint32(data []byte, offset int) uint64 {
	return uint64(binary.NativeEndian.Uint32(data[offset:]))
}
func readUint64(data []byte, offset int) uint64 { return binary.NativeEndian.Uint64(data[offset:]) }

// A pageChecker validates the pages of one bbolt file.
type pageChecker struct {
	file                       *os.File
	pageSize, pageCount        uint64
	rootPageID, freeListPageID uint64
	checkedNodes               map[uint64]node
	pageBuffer                 []byte
}

// newPageChecker validates both headers and the size of f. bbolt would treat an empty file as a new
// database, and with one invalid header would silently revert to the previous commit.
func newPageChecker(file *os.File) (*pageChecker, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	p := &pageChecker{file: file, checkedNodes: map[uint64]node{}}
	var latestTxID uint64
	for page := range uint64(2) {
		header := make([]byte, headerSize)
		if _, err := file.ReadAt(header, int64(page*p.pageSize+pageHeaderSize)); errors.Is(err, io.EOF) {
			return nil, newCorruptionError("file is truncated: size is %d bytes, expected two complete headers", info.Size())
		} else if err != nil {
			return nil, err
		}
		sum := fnv.New64a()
		sum.Write(header[:checksumOffset])
		if sum.Sum64() != readUint64(header, checksumOffset) {
			return nil, newCorruptionError("checksum mismatch in the header")
		}
		if txID := readUint64(header, txIDOffset); txID >= latestTxID {
			latestTxID = txID
			p.pageSize, p.pageCount = readUint32(header, pageSizeOffset), readUint64(header, pageCountOffset)
			p.rootPageID, p.freeListPageID = readUint64(header, rootOffset), readUint64(header, freeListOffset)
		}
	}
	if uint64(info.Size()) < p.pageSize*p.pageCount {
		return nil, newCorruptionError("file is truncated: size is %d bytes, expected %d", info.Size(), p.pageSize*p.pageCount)
	}
	return p, p.checkTree(p.rootPageID, selectAllChildren)
}

// readPage returns the page pageID, which is valid until the next call, and the length of the node
// including its overflow pages.
func (p *pageChecker) readPage(pageID uint64) (page []byte, length uint64, err error) {
	if pageID >= p.pageCount {
		return nil, 0, newMalformedPageError(pageID)
	}
	if p.pageBuffer == nil {
		p.pageBuffer = make([]byte, p.pageSize)
	}
	page = p.pageBuffer
	if _, err := p.file.ReadAt(page, int64(pageID*p.pageSize)); err != nil {
		return nil, 0, err
	}
	overflow := readUint32(page, 12)
	if readUint64(page, 0) != pageID || pageID+overflow >= p.pageCount {
		return nil, 0, newMalformedPageError(pageID)
	}
	return page, (1 + overflow) * p.pageSize, nil
}

// A node is a validated page of a B+tree.
type node struct {
	firstKey []byte
	branch   branchPage // nil for a leaf
}

// checkNode verifies that the page pageID is a branch or leaf, and that its elements are contiguous
// and within its bounds.
func (p *pageChecker) checkNode(pageID uint64) (node, error) {
	if result, ok := p.checkedNodes[pageID]; ok {
		return result, nil
	}
	page, length, err := p.readPage(pageID)
	if err != nil {
		return node{}, err
	}
	kind, count := readUint16(page, 8), readUint16(page, 10)
	start := pageHeaderSize + count*elementSize
	if kind != branchType && kind != leafType || count == 0 || start > p.pageSize {
		return node{}, newMalformedPageError(pageID)
	}
	var result node
	for i := range int(count) {
		elementOffset := pageHeaderSize + i*elementSize
		offset, keySize, valueSize := readUint32(page, elementOffset), readUint32(page, elementOffset+4), uint64(0)
		if kind == leafType {
			offset, keySize, valueSize = keySize, readUint32(page, elementOffset+8), readUint32(page, elementOffset+12)
		}
		if uint64(elementOffset)+offset != start || start+keySize+valueSize > length {
			return node{}, newMalformedPageError(pageID)
		}
		if i == 0 {
			result.firstKey = bytes.Clone(page[start:][:keySize])
		}
		start += keySize + valueSize
	}
	if kind == branchType {
		result.branch, p.pageBuffer = page, nil
	}
	p.checkedNodes[pageID] = result
	return result, nil
}

// isBranch reports whether the page pageID has been validated and is a branch.
func (p *pageChecker) isBranch(pageID uint64) bool { return p.checkedNodes[pageID].branch != nil }

// A branchPage is the page of an inner node. It has no overflow pages, because ids are short.
type branchPage []byte

func (b branchPage) countChildren() int { return int(readUint16(b, 10)) }

func (b branchPage) getChildID(i int) uint64 { return readUint64(b, pageHeaderSize+i*elementSize+8) }

func (b branchPage) getKey(i int) []byte {
	elementOffset := pageHeaderSize + i*elementSize
	return b[elementOffset:][readUint32(b, elementOffset):][:readUint32(b, elementOffset+4)]
}

// A childSelector returns the inclusive index range of the children of b to visit.
type childSelector func(b branchPage) (first, last int)

func selectAllChildren(b branchPage) (first, last int) { return 0, b.countChildren() - 1 }

func selectNoChildren(branchPage) (first, last int) { return 0, -1 }

// selectChildrenNear returns a selector for the child that would contain id and its two adjacent children.
func selectChildrenNear(id []byte) childSelector {
	return func(b branchPage) (first, last int) {
		i := sort.Search(b.countChildren(), func(i int) bool { return bytes.Compare(b.getKey(i), id) > 0 }) - 1
		return max(i-1, 0), min(i+1, b.countChildren()-1)
	}
}

// checkTree validates the pages of a bucket that selectChildren selects. An inline bucket has root 0
// and no pages of its own.
func (p *pageChecker) checkTree(root uint64, selectChildren childSelector) error {
	if root == 0 {
		return nil
	}
	return p.checkSubtree(root, nil, selectChildren, maxDepth)
}

// checkSubtree validates the page pageID, whose first key must equal firstKey unless that is nil, and
// then the children that selectChildren selects.
func (p *pageChecker) checkSubtree(pageID uint64, firstKey []byte, selectChildren childSelector, remainingDepth int) error {
	current, err := p.checkNode(pageID)
	switch {
	case err != nil:
		return err
	case remainingDepth == 0, firstKey != nil && !bytes.Equal(firstKey, current.firstKey):
		return newCorruptionError("page %d is inconsistent with its parent", pageID)
	case current.branch == nil:
		return nil
	}
	for i, last := selectChildren(current.branch); i <= last && err == nil; i++ {
		err = p.checkSubtree(current.branch.getChildID(i), current.branch.getKey(i), selectChildren, remainingDepth-1)
	}
	return err
}

// checkFreeList checks the list of pages that a commit may overwrite.
func (p *pageChecker) checkFreeList() error {
	page, length, err := p.readPage(p.freeListPageID)
	if err != nil {
		return err
	}
	start, count := uint64(pageHeaderSize), readUint16(page, 10)
	if count == 0xffff { // The real count is the first element.
		start, count = start+8, readUint64(page, pageHeaderSize)
	}
	if readUint16(page, 8) != freeListType || count > (length-start)/8 {
		return newMalformedPageError(p.freeListPageID)
	}
	list := make([]byte, count*8)
	if _, err := p.file.ReadAt(list, int64(p.freeListPageID*p.pageSize+start)); err != nil {
		return err
	}
	previous := uint64(1) // the second header
	for i := range int(count) {
		pageID := readUint64(list, i*8)
		if _, inUse := p.checkedNodes[pageID]; inUse || pageID <= previous || pageID >= p.pageCount || pageID == p.freeListPageID {
			return newMalformedPageError(p.freeListPageID)
		}
		previous = pageID
	}
	return nil
}

func newMalformedPageError(pageID uint64) error {
	return newCorruptionError("page %d is malformed", pageID)
}
