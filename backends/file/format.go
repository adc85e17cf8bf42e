package file

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/syncgen/syncgen/runtime/segment"
)

// This file is the stored format, which docs/spec/file.md specifies. Stored
// data outlives the code: to change anything here, raise formatVersion.
const (
	magic         = "syncgen\n"
	formatVersion = 1

	checksumSize    = 4
	labelPrefixSize = 16
	headSize        = 44
	frameHeaderSize = 28
	trimMarkSize    = frameHeaderSize

	maxRecordSize = 16 << 20
	maxFileSize   = 64 << 20
	maxPosition   = 1 << 63
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// What the parsers find wrong. Callers say where, with [corrupt].
var (
	errShort    = errors.New("cut short")
	errChecksum = errors.New("checksum mismatch")
	errInvalid  = errors.New("a field is out of range")
	errForeign  = errors.New("does not belong here")
	errMissing  = errors.New("file is missing")
	errLost     = errors.New("was stored, but is no longer there")
)

func corrupt(path string, offset int64, problem error) error {
	return fmt.Errorf("%w: %s at offset %d: %w", segment.ErrCorrupt, path, offset, problem)
}

func checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }

// seal appends the checksum of b to b.
func seal(b []byte) []byte { return le.AppendUint32(b, checksum(b)) }

func sealed(b []byte) bool {
	end := len(b) - checksumSize
	return checksum(b[:end]) == le.Uint32(b[end:])
}

// A label is the content of a segment's label file, which never changes.
type label struct {
	version uint32
	// A log file is full, and the next record starts another, once its records
	// take up fileSize bytes or more.
	fileSize int64
	name     string
}

func (l label) encode() []byte {
	b := le.AppendUint32([]byte(magic), l.version)
	b = le.AppendUint32(b, uint32(l.fileSize))
	return seal(append(b, l.name...))
}

// parseLabel returns only the version of a label in another format.
func parseLabel(b []byte) (label, error) {
	switch {
	case len(b) < labelPrefixSize+checksumSize:
		return label{}, errShort
	case !sealed(b):
		return label{}, errChecksum
	case !bytes.HasPrefix(b, []byte(magic)):
		return label{}, errForeign
	}
	l := label{version: le.Uint32(b[8:])}
	if l.version != formatVersion {
		return l, nil
	}
	l.fileSize = int64(le.Uint32(b[12:]))
	l.name = string(b[labelPrefixSize : len(b)-checksumSize])
	if l.fileSize == 0 || l.fileSize > maxFileSize {
		return label{}, errInvalid
	}
	return l, nil
}

// A cursor is the place where a record starts, or will.
type cursor struct {
	position segment.Position
	file     segment.Position // a log file is known by its first position
	offset   int64
}

// startOf returns the place of a record that is the first in its file.
func startOf(position segment.Position) cursor {
	return cursor{position: position, file: position}
}

// advance returns the place of the record that follows a frame of n bytes.
func (c cursor) advance(n int, fileSize int64) cursor {
	end := c.offset + int64(n)
	if end >= fileSize {
		return startOf(c.position + 1)
	}
	return cursor{position: c.position + 1, file: c.file, offset: end}
}

// A head is the content of a segment's head file. It is overwritten in place,
// and fits in one sector so that a power cut cannot tear it.
type head struct {
	next    cursor           // all records before it are durable
	dropped segment.Position // the last record truncated, or 0
	deleted bool
}

func (h head) tail() segment.Position { return h.next.position - 1 }

// encode overwrites buf, and returns it.
func (h head) encode(buf []byte, id uint64) []byte {
	var flags uint32
	if h.deleted {
		flags = 1
	}
	b := le.AppendUint64(buf[:0], id)
	b = le.AppendUint64(b, uint64(h.dropped))
	b = le.AppendUint64(b, uint64(h.next.position))
	b = le.AppendUint64(b, uint64(h.next.file))
	b = le.AppendUint32(b, uint32(h.next.offset))
	return seal(le.AppendUint32(b, flags))
}

func parseHead(b []byte, id uint64) (head, error) {
	switch {
	case len(b) < headSize:
		return head{}, errShort
	case !sealed(b[:headSize]):
		return head{}, errChecksum
	case le.Uint64(b) != id:
		return head{}, errForeign
	}
	dropped := segment.Position(le.Uint64(b[8:]))
	next := cursor{
		position: segment.Position(le.Uint64(b[16:])),
		file:     segment.Position(le.Uint64(b[24:])),
		offset:   int64(le.Uint32(b[32:])),
	}
	flags := le.Uint32(b[36:])
	if flags > 1 || dropped >= next.position || next.position >= maxPosition ||
		next.file == 0 || next.file > next.position || (next.offset == 0) != (next.file == next.position) {
		return head{}, errInvalid
	}
	return head{next: next, dropped: dropped, deleted: flags == 1}, nil
}

// A frameHeader comes before each record's data in a log file. It has its own
// checksum, and begins with the segment's id, so that whole records can be
// found again beyond a damaged one.
type frameHeader struct {
	position segment.Position
	length   uint32
	sum      uint32 // of the data
}

// encode overwrites buf, and returns it.
func (h frameHeader) encode(buf []byte, id uint64) []byte {
	b := le.AppendUint64(buf[:0], id)
	b = le.AppendUint64(b, uint64(h.position))
	b = le.AppendUint32(b, h.length)
	return seal(le.AppendUint32(b, h.sum))
}

func parseFrameHeader(b []byte, id uint64) (frameHeader, error) {
	switch {
	case len(b) < frameHeaderSize:
		return frameHeader{}, errShort
	case !sealed(b[:frameHeaderSize]):
		return frameHeader{}, errChecksum
	case le.Uint64(b) != id:
		return frameHeader{}, errForeign
	}
	h := frameHeader{position: segment.Position(le.Uint64(b[8:])), length: le.Uint32(b[16:]), sum: le.Uint32(b[20:])}
	if h.length > maxRecordSize {
		return frameHeader{}, errInvalid
	}
	return h, nil
}

// trimTag stands in a trim mark where a frame header has its length.
const trimTag = 1<<32 - 1

// encodeTrimMark returns what a trimmed log file begins with, in place of the
// records before start.
func encodeTrimMark(id uint64, start cursor) []byte {
	return frameHeader{position: start.position, length: trimTag, sum: uint32(start.offset)}.encode(nil, id)
}

func parseTrimMark(b []byte, id uint64, first segment.Position, fileSize int64) (start cursor, ok bool) {
	if len(b) < trimMarkSize || le.Uint32(b[16:]) != trimTag || le.Uint64(b) != id || !sealed(b[:trimMarkSize]) {
		return cursor{}, false
	}
	start = cursor{position: segment.Position(le.Uint64(b[8:])), file: first, offset: int64(le.Uint32(b[20:]))}
	return start, first < start.position && start.position < maxPosition &&
		trimMarkSize <= start.offset && start.offset < fileSize
}

// A frame is a record as it is stored: a sound header, then data.
type frame []byte

// parseFrame returns the frame with which b begins, without checking its data.
func parseFrame(b []byte, id uint64, position segment.Position) (frame, error) {
	h, err := parseFrameHeader(b, id)
	size := frameHeaderSize + int(h.length)
	switch {
	case err != nil:
		return nil, err
	case h.position != position:
		return nil, errForeign
	case size > len(b):
		return nil, errShort
	}
	return b[:size:size], nil
}

func (f frame) data() []byte { return f[frameHeaderSize:] }

func (f frame) intact() bool { return checksum(f.data()) == le.Uint32(f[20:]) }

// holdsLaterFrame reports whether b has, at any offset, the header of a record
// that follows position. Data that quotes the log can only quote earlier ones.
func holdsLaterFrame(b []byte, id uint64, position segment.Position) bool {
	mark := le.AppendUint64(nil, id)
	for {
		i := bytes.Index(b, mark)
		if i < 0 {
			return false
		}
		if h, err := parseFrameHeader(b[i:], id); err == nil && h.position > position {
			return true
		}
		b = b[i+1:]
	}
}
