package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

// A handle is a [segment.Segment]. Handles share nothing but the files, so two
// in one process get along just as two processes do.
type handle struct {
	location
	store    *Store
	fileSize int64
	readOnly error // why the segment cannot be written, if so

	labelFile, headFile file
	lock                *lock

	closed    chan struct{}
	closeOnce sync.Once
	inUse     sync.RWMutex // read-locked by work that Close must wait for

	// Guarded by lock.
	recovered   bool             // whether this handle has ever run recover
	active      logFile          // the one last written or looked at, if its file is not nil
	activeNamed bool             // whether this handle has synced its name
	dropped     segment.Position // as of the last look at the head
	restUntil   time.Time        // see [trimPolicy]
	scratch     []byte

	cursors cursors
	changed signal
}

func openHandle(s *Store, at location) (*handle, error) {
	h := &handle{location: at, store: s, closed: make(chan struct{}), scratch: make([]byte, headSize)}
	var err error
	if h.labelFile, err = at.openPart(at.labelPath(), os.O_RDONLY); err != nil {
		return nil, err
	}
	lab, err := at.readLabel(h.labelFile)
	if err == nil {
		h.headFile, err = at.openPart(at.headPath(), os.O_RDWR)
		if forbidden(err) {
			h.readOnly = err
			h.headFile, err = at.openPart(at.headPath(), os.O_RDONLY)
		}
	}
	if err != nil {
		return nil, errors.Join(err, h.labelFile.Close())
	}
	h.fileSize, h.lock = lab.fileSize, newLock(h.labelFile, h.headFile)
	return h, nil
}

func (h *handle) MaxRecordSize() int { return maxRecordSize }

func (h *handle) Close() (err error) {
	h.closeOnce.Do(func() {
		close(h.closed)
		h.inUse.Lock()
		defer h.inUse.Unlock()
		h.store.watcher.remove(&h.changed)
		h.store.unregister(h)
		h.closeActive()
		err = h.lock.close()
	})
	return err
}

// enter takes the lock and returns the true head, past which nothing has been
// written. Unless it fails, the caller must call leave.
func (h *handle) enter(ctx context.Context) (head, error) {
	h.inUse.RLock()
	err := alive(ctx, h.closed)
	if err == nil {
		err = h.lock.acquire(ctx, h.closed)
	}
	if err != nil {
		h.inUse.RUnlock()
		return head{}, err
	}
	hd, err := h.settle()
	if err != nil {
		h.closeActive() // do not hold on to the space of a deleted segment
		h.leave()
	}
	return hd, err
}

func (h *handle) leave() {
	h.lock.release()
	h.inUse.RUnlock()
}

// settled returns the true head, for which it needs the lock.
func (h *handle) settled(ctx context.Context) (head, error) {
	hd, err := h.enter(ctx)
	if err == nil {
		h.leave()
	}
	return hd, err
}

// published returns a head that covers every acknowledged record. As a rule it
// takes no lock.
func (h *handle) published(ctx context.Context) (head, error) {
	if err := alive(ctx, h.closed); err != nil {
		return head{}, err
	}
	hd, err := h.readHead(make([]byte, headSize))
	if err != nil {
		// The read may have overlapped a write. Under the lock it cannot.
		return h.settled(ctx)
	}
	hd.next = h.cursors.atLeast(hd.next)
	return hd, nil
}

// errNoHead is for a head file that an operator has emptied, to have it rebuilt.
var errNoHead = errors.New("the head is empty")

// readHead is also the fence: it returns ErrGone for a deleted segment.
func (h *handle) readHead(buf []byte) (head, error) {
	// If someone has removed or replaced the folder, the open files still work,
	// but what is written to them is lost.
	switch linked, err := h.labelFile.linked(); {
	case err != nil:
		// Windows may refuse to describe a file that is removed but still open.
		return head{}, errors.Join(readMark(h.headFile, h.id), err)
	case !linked:
		return head{}, fmt.Errorf("%s: %w", h.dir, segment.ErrGone)
	}
	content, err := readAt(h.headFile, buf[:headSize], 0)
	if err != nil {
		return head{}, err
	}
	switch hd, err := parseHead(content, h.id); {
	case len(content) == 0:
		return head{}, errNoHead
	case err != nil:
		return head{}, corrupt(h.headPath(), 0, err)
	case hd.next.offset >= h.fileSize:
		return head{}, corrupt(h.headPath(), 0, errInvalid)
	case hd.deleted:
		return head{}, fmt.Errorf("%s: %w", h.dir, segment.ErrGone)
	default:
		return hd, nil
	}
}

// publish writes the head, without syncing it. The lock must be held.
func (h *handle) publish(hd head) error {
	if _, err := h.headFile.WriteAt(hd.encode(h.scratch, h.id), 0); err != nil {
		return err
	}
	h.cursors.remember(hd.next)
	h.changed.raise()
	return nil
}

// activate makes the log file of a place the active one. The lock must
// be held.
func (h *handle) activate(at cursor, create bool) (logFile, error) {
	if h.active.file != nil && h.active.start.file == at.file {
		return h.active, nil
	}
	h.closeActive()
	flag := os.O_RDWR
	if h.readOnly != nil {
		flag = os.O_RDONLY
	} else if create {
		flag |= os.O_CREATE
	}
	f, err := h.openLog(at, flag)
	if err == nil {
		h.active, h.activeNamed = f, false
	}
	return f, err
}

// closeReplaced closes the active file, unless it is sure to be still in place.
func (h *handle) closeReplaced() {
	if h.active.file != nil {
		if linked, _ := h.active.linked(); !linked {
			h.closeActive()
		}
	}
}

func (h *handle) closeActive() {
	if h.active.file != nil {
		_ = h.active.Close() // all that counts in it has been synced
		h.active = logFile{}
	}
}
