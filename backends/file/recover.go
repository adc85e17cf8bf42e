package file

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
)

// settle returns the true head, having dealt with whatever the lock's previous
// holder left unfinished. The lock must be held.
func (h *handle) settle() (head, error) {
	hd, err := h.lockedHead()
	if errors.Is(err, errNoHead) {
		return h.rebuild()
	}
	if err != nil {
		return head{}, err
	}
	known := h.cursors.atLeast(hd.next)
	if h.readOnly != nil {
		hd.next = known // what it has recovered, it could not publish
	}
	// A power cut can leave anything past the head, so a new handle looks
	// closely. A killed writer leaves the start of its record, or nothing.
	if h.recovered && hd.next == known && h.nothingAt(hd.next) {
		h.cursors.remember(hd.next)
		return hd, nil
	}
	return h.recover(hd, false)
}

func (h *handle) nothingAt(at cursor) bool {
	f, err := h.activate(at, false)
	if err != nil {
		return at.offset == 0 && errors.Is(err, fs.ErrNotExist)
	}
	return vacant(f, at.offset, h.scratch)
}

// vacant reports whether no writer has begun a frame at offset. The first byte
// tells, as it is written first and is never zero.
func vacant(f file, offset int64, buf []byte) bool {
	first, err := readAt(f, buf[:1], offset)
	return err == nil && (len(first) == 0 || first[0] == 0)
}

// rebuild makes a new head from the log files alone.
func (h *handle) rebuild() (head, error) {
	files, err := h.logFiles()
	if err != nil {
		return head{}, err
	}
	if len(files) == 0 {
		// Taking this for a new segment would hide the loss of all its records.
		return head{}, corrupt(h.headPath(), 0, errShort)
	}
	f, err := h.activate(startOf(files[0]), false)
	if err != nil {
		return head{}, err
	}
	return h.recover(head{next: f.start, dropped: f.start.position - 1}, true)
}

// A survey is what lies past the head.
type survey struct {
	next   cursor // the place after the whole records
	last   []byte // those of them that are in the last one's file, if any
	lastAt cursor // where those start
	torn   bool   // whether anything but zeros follows them
}

// recover commits the whole records past the head, and cuts off a torn one. If
// it finds damage it changes nothing.
func (h *handle) recover(hd head, rebuilt bool) (head, error) {
	found, err := h.survey(hd.next)
	if err == nil && found.last != nil && h.readOnly != nil {
		found, err = h.confirm(found.lastAt)
	}
	if err != nil {
		return head{}, err
	}
	if known := h.cursors.atLeast(found.next); known != found.next {
		return head{}, h.damaged(found.next, errLost)
	}
	hd.next = found.next
	if h.readOnly == nil {
		if err := h.repair(found); err != nil {
			return head{}, err
		}
		if found.last != nil || rebuilt {
			if err := h.publish(hd); err != nil {
				return head{}, err
			}
		}
	}
	h.cursors.remember(hd.next)
	h.recovered = true
	return hd, nil
}

// repair makes the whole records durable and leaves nothing after them. It never
// takes one back, as it may have been acknowledged or read.
func (h *handle) repair(found survey) error {
	if found.last != nil {
		f, err := h.activate(found.lastAt, false)
		if err != nil {
			return err
		}
		// If their writer's sync failed, only a new write will be stored.
		if _, err := f.WriteAt(found.last, found.lastAt.offset); err != nil {
			return err
		}
		if err := h.sync(f, found.lastAt); err != nil {
			return err
		}
	}
	if !found.torn {
		return nil
	}
	f, err := h.activate(found.next, false)
	if err != nil {
		return err
	}
	return cutDurably(f, found.next.offset)
}

// confirm is for a handle that cannot repair. It syncs the last records, and looks
// again to see whether they have really reached the disk.
func (h *handle) confirm(last cursor) (survey, error) {
	f, err := h.activate(last, false)
	if err != nil {
		return survey{}, err
	}
	if err := h.sync(f, last); err != nil && !unsyncable(err) {
		return survey{}, err
	}
	if err := f.uncache(); err != nil {
		return survey{}, err
	}
	return h.survey(last)
}

func (ld *logDir) survey(from cursor) (survey, error) {
	found := survey{next: from}
	var (
		loadedAt     cursor
		loaded, rest []byte // what follows loadedAt, and found.next, in their file
	)
	for {
		at := found.next
		if at == from || at.offset == 0 {
			start, content, err := ld.load(at, toEnd)
			switch {
			case errors.Is(err, errMissing) && at.offset == 0:
				return found, ld.checkEnd(at, nil, errMissing)
			case err != nil:
				return survey{}, err
			case start != at:
				return survey{}, ld.damaged(at, errLost)
			}
			loadedAt, loaded, rest = at, content, content
		}
		record, problem := parseFrame(rest, ld.id, at.position)
		if problem == nil && !record.intact() {
			problem = errChecksum
		}
		if problem != nil {
			found.torn = bytes.Count(rest, zeros[:1]) < len(rest)
			return found, ld.checkEnd(at, rest, problem)
		}
		rest = rest[len(record):]
		found = survey{next: at.advance(len(record), ld.fileSize), last: loaded[:len(loaded)-len(rest)], lastAt: loadedAt}
	}
}

// checkEnd confirms that the log ends at a place where no whole record is. If a
// later record exists that cannot be of the same group, this one had been
// synced: it is not torn, but damaged.
func (ld *logDir) checkEnd(at cursor, rest []byte, problem error) error {
	n, err := ld.readNotes()
	if err != nil {
		return err
	}
	files := n.newest
	if len(files) == 0 || files[len(files)-1] != at.file {
		if files, err = ld.logFiles(); err != nil {
			return err
		}
	}
	if n.grouped {
		rest = rest[min(groupWindow, len(rest)):]
	}
	if (len(files) > 0 && slices.Max(files) > at.file) || holdsLaterFrame(rest, ld.id, at.position) {
		return ld.damaged(at, problem)
	}
	return nil
}
