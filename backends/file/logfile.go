package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/syncgen/syncgen/runtime/segment"
)

// A logDir opens and reads a segment's log files. It holds nothing that the lock guards.
type logDir struct {
	location
	fileSize int64
	cursors  cursors
}

// A logFile is an open log file. Its methods take and return offsets as they
// were before any trim, so that cursors and the head outlast one.
type logFile struct {
	file
	start cursor // of the first record that it still holds
	shift int64  // how much nearer to the beginning the records now lie
}

func (f logFile) ReadAt(b []byte, offset int64) (int, error) { return f.file.ReadAt(b, offset-f.shift) }

func (f logFile) WriteAt(b []byte, offset int64) (int, error) {
	return f.file.WriteAt(b, offset-f.shift)
}

func (f logFile) Truncate(size int64) error { return f.file.Truncate(size - f.shift) }

func (f logFile) size() (int64, error) {
	size, err := f.file.size()
	return size + f.shift, err
}

func (f logFile) trimmed() bool { return f.start.offset > 0 }

// openLog opens the log file that a place is in.
func (ld *logDir) openLog(at cursor, flag int) (logFile, error) {
	path := ld.logPath(at.file)
	f, err := ld.fs.open(path, flag)
	if err != nil {
		return logFile{}, err
	}
	first, err := readAt(f, make([]byte, frameHeaderSize), 0)
	if err != nil {
		return logFile{}, errors.Join(err, f.Close())
	}
	if start, ok := parseTrimMark(first, ld.id, at.file, ld.fileSize); ok {
		return logFile{file: f, start: start, shift: start.offset - trimMarkSize}, nil
	}
	// Only a file's first record can be torn at its very beginning. Past that,
	// what is unreadable there may have been a mark, so no offset can be trusted.
	if _, err := parseFrameHeader(first, ld.id); err != nil && at.offset > 0 {
		return logFile{}, errors.Join(corrupt(path, 0, err), f.Close())
	}
	return logFile{file: f, start: startOf(at.file)}, nil
}

const toEnd = -1

// load returns a log file's bytes from a place until an offset or toEnd, in
// memory of their own. If the place has been trimmed away they begin later, so
// it also returns where.
func (ld *logDir) load(at cursor, until int64) (cursor, []byte, error) {
	path := ld.logPath(at.file)
	f, err := ld.openLog(at, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return at, nil, corrupt(path, 0, errMissing)
	}
	if err != nil {
		return at, nil, err
	}
	defer f.Close()
	if at.offset < f.start.offset {
		at = f.start
	}
	if until == toEnd {
		size, err := f.size()
		if err != nil {
			return at, nil, err
		}
		until = min(size, ld.fileSize+frameHeaderSize+maxRecordSize)
	}
	if until < at.offset {
		return at, nil, corrupt(path, max(0, until-f.shift), errShort)
	}
	content, err := readAt(f, make([]byte, until-at.offset), at.offset)
	return at, content, err
}

// skip passes over the frames in rest, which begins at a place, until it comes
// to a position or to the file's end. It stops early at one that is not sound.
func (ld *logDir) skip(at cursor, rest []byte, to segment.Position) (cursor, []byte, error) {
	for first := at.file; at.file == first && at.position < to; {
		record, err := parseFrame(rest, ld.id, at.position)
		if err != nil {
			return at, rest, err
		}
		if !record.intact() {
			return at, rest, errChecksum
		}
		at, rest = at.advance(len(record), ld.fileSize), rest[len(record):]
	}
	return at, rest, nil
}

// damaged describes a problem with the record at a place, giving the offset
// that it has in the file as it is now.
func (ld *logDir) damaged(at cursor, problem error) error {
	if f, err := ld.openLog(at, os.O_RDONLY); err == nil {
		defer f.Close()
		at.offset = max(0, at.offset-f.shift)
	}
	return corrupt(ld.logPath(at.file), at.offset, fmt.Errorf("record %d: %w", at.position, problem))
}
