package file

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

// A handle is a [segment.Segment]. Handles share nothing but the files, so two
// in one process get along just as two processes do.
type handle struct {
	logDir
	store    *Store
	readOnly error // why the segment cannot be written, if so

	closed    chan struct{}
	closeOnce sync.Once
	inUse     sync.RWMutex // read-locked by work that needs the files to stay open

	// An idle handle may have closed these: see [handle.use].
	labelFile, headFile file
	lock                *lock // nil while they are closed
	waking              sync.Mutex
	usedLately          atomic.Bool

	// Guarded by lock.
	recovered   bool             // whether this handle has ever run recover
	active      logFile          // the one last written or looked at, if its file is not nil
	named       cursor           // the start of the last log file whose name this handle has synced
	marked      bool             // whether this handle has synced the mark that allows groups
	dropped     segment.Position // as of the last look at the head
	restUntil   time.Time        // see [trimPolicy]
	scratch     []byte
	groupBuffer []byte

	changed signal
	sighted atomic.Pointer[sighting] // nil unless the head is watched
}

func openHandle(s *Store, at location) (*handle, error) {
	h := &handle{logDir: logDir{location: at}, store: s, closed: make(chan struct{}), scratch: make([]byte, headSize)}
	labelFile, err := at.openPart(at.labelPath(), os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	lab, err := at.readLabel(labelFile)
	if err == nil {
		err = h.openHead(labelFile)
	}
	if err != nil {
		return nil, errors.Join(err, labelFile.Close())
	}
	h.fileSize = lab.fileSize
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
		h.store.awake.remove(h)
		err = h.sleep()
	})
	return err
}

// enter takes the lock and returns the true head, past which nothing has been
// written. Unless it fails, the caller must call leave.
func (h *handle) enter(ctx context.Context) (head, error) {
	if err := h.acquire(ctx); err != nil {
		return head{}, err
	}
	hd, err := h.settle()
	if err != nil {
		h.closeActive() // do not hold on to the space of a deleted segment
		h.leave()
	}
	return hd, err
}

// acquire takes the lock. Unless it fails, the caller must call leave.
func (h *handle) acquire(ctx context.Context) error {
	if err := h.use(ctx); err != nil {
		return err
	}
	err := h.lock.acquire(ctx, h.closed)
	if err != nil {
		h.inUse.RUnlock()
	}
	return err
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
	if err := h.use(ctx); err != nil {
		return head{}, err
	}
	hd, err := h.readHead(make([]byte, headSize))
	h.inUse.RUnlock()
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
		return head{}, h.gone()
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
		return head{}, h.gone()
	default:
		return hd, nil
	}
}

// lockedHead is readHead for the holder of the lock. It also lets go of an
// active file that a trim has replaced: see [handle.trim].
func (h *handle) lockedHead() (head, error) {
	hd, err := h.readHead(h.scratch)
	if err != nil || hd.dropped != h.dropped {
		if h.dropped = hd.dropped; h.active.file != nil {
			if linked, _ := h.active.linked(); !linked {
				h.closeActive()
			}
		}
	}
	return hd, err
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
		h.active = f
	}
	return f, err
}

func (h *handle) closeActive() {
	if h.active.file != nil {
		_ = h.active.Close() // nothing in it is published before it is synced
		h.active = logFile{}
	}
}
