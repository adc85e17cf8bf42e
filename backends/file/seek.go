package file

import (
	"bytes"
	"fmt"
	"os"
	"slices"

	"github.com/syncgen/syncgen/runtime/segment"
)

// seek returns a place at or before a position, in the file that should hold it.
// Near the end of the log, its cost does not depend on what comes before.
func (ld *logDir) seek(position segment.Position, end cursor) (cursor, error) {
	if at, ok := ld.cursors.find(position); ok {
		return at, nil
	}
	first, err := ld.fileOf(position, end)
	if err != nil {
		return cursor{}, err
	}
	if position > first {
		if at, ok := ld.searchBack(position, first, end); ok {
			return at, nil
		}
	}
	return startOf(first), nil
}

// fileOf returns the log file that should hold a position.
func (ld *logDir) fileOf(position segment.Position, end cursor) (segment.Position, error) {
	if position >= end.file {
		return end.file, nil
	}
	n, err := ld.readNotes()
	files := n.newest
	if err != nil || !slices.Contains(files, end.file) || position < files[0] {
		if files, err = ld.logFiles(); err != nil {
			return 0, err
		}
	}
	i, _ := slices.BinarySearch(files, position+1)
	if i == 0 {
		return 0, fmt.Errorf("%w: %s: the file that holds record %d is missing", segment.ErrCorrupt, ld.dir, position)
	}
	return files[i-1], nil
}

// searchBack looks for a record in ever longer stretches at the end of its file.
// It gives up when reading the whole file would cost no more, or if anything is
// wrong, which that read will report.
func (ld *logDir) searchBack(position, first segment.Position, end cursor) (cursor, bool) {
	f, err := ld.openLog(startOf(first), os.O_RDONLY)
	if err != nil {
		return cursor{}, false
	}
	defer f.Close()
	until := end.offset
	if first != end.file {
		if until, err = f.size(); err != nil || until > ld.fileSize+maxCopied {
			return cursor{}, false
		}
	}
	mark := le.AppendUint64(le.AppendUint64(nil, ld.id), uint64(position))
	for n := int64(firstStep); until-2*n > f.start.offset; n *= 4 {
		content, err := readAt(f, make([]byte, n), until-n)
		if err != nil {
			break
		}
		if i := bytes.Index(content, mark); i >= 0 {
			// A record's data may quote a frame, but only true frames lead on to the end.
			at := cursor{position: position, file: first, offset: until - n + int64(i)}
			last, rest, err := ld.skip(at, content[i:], end.position)
			if err == nil && len(rest) == 0 && (last == end || first != end.file && ld.startsFile(last)) {
				return at, true
			}
		}
	}
	return cursor{}, false
}

// startsFile reports whether a place is the start of a log file that exists.
func (ld *logDir) startsFile(at cursor) bool {
	f, err := ld.fs.open(ld.logPath(at.position), os.O_RDONLY)
	return err == nil && f.Close() == nil && at.offset == 0
}

func (l location) readNotes() (notes, error) {
	f, err := l.fs.open(l.headPath(), os.O_RDONLY)
	if err != nil {
		return notes{}, err
	}
	defer f.Close()
	content, err := readAt(f, make([]byte, notesEnd), 0)
	return parseNotes(content), err
}

// noteFile is called before a log file gets its first record. In a long log it
// notes the newest files, so that opening need not list them all. The sync also
// keeps the head from lagging by a whole file. The lock must be held.
func (h *handle) noteFile(first segment.Position) error {
	n, err := h.readNotes()
	if err != nil {
		return err
	}
	files, err := h.logFiles()
	if err != nil || len(files) < notedFiles && n.newest == nil {
		return err
	}
	older, _ := slices.BinarySearch(files, first)
	files = append(files[max(0, older+1-notedFiles):older], first)
	return writeDurably(h.headFile, encodeNewest(files), newestOffset)
}
