package file

import "github.com/syncgen/syncgen/runtime/segment"

// The head file may hold notes after the head, in the same sector. They are part
// of the stored format, and a program that does not know them ignores them.
const (
	groupMarkOffset = headSize
	newestOffset    = headSize + 4
	notedFiles      = 32
	notesEnd        = newestOffset + 8*notedFiles + checksumSize

	// A frame of a group starts fewer than this many bytes after the group does.
	groupWindow = 32 << 10
)

type notes struct {
	// grouped says that writers have shared syncs, so that a power cut may have
	// torn any frame of the last group and kept those after it.
	grouped bool

	// newest holds consecutive log files in order, or nothing. The last was the
	// newest at the time.
	newest []segment.Position
}

func encodeNewest(files []segment.Position) []byte {
	b := make([]byte, 8*(notedFiles-len(files)))
	for _, first := range files {
		b = le.AppendUint64(b, uint64(first))
	}
	return seal(b)
}

// parseNotes takes the content of a head file.
func parseNotes(b []byte) notes {
	n := notes{grouped: len(b) > groupMarkOffset && b[groupMarkOffset] == 1}
	if len(b) < notesEnd || !sealed(b[newestOffset:notesEnd]) {
		return n
	}
	for i := range notedFiles {
		if first := le.Uint64(b[newestOffset+8*i:]); first != 0 {
			n.newest = append(n.newest, segment.Position(first))
		}
	}
	return n
}
