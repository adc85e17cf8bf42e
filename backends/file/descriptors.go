package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/syncgen/syncgen/runtime/segment"
)

// maxAwake is how many of a store's handles keep their files open between calls.
const maxAwake = 32

// use keeps the handle's files open, opening them again if need be. Unless it
// fails, the caller must release inUse.
func (h *handle) use(ctx context.Context) error {
	h.inUse.RLock()
	err := alive(ctx, h.closed)
	if err == nil {
		err = h.wake()
	}
	if err != nil {
		h.inUse.RUnlock()
	}
	return err
}

func (h *handle) wake() error {
	h.usedLately.Store(true)
	h.waking.Lock()
	defer h.waking.Unlock()
	if h.lock != nil {
		return nil
	}
	labelFile, err := h.fs.open(h.labelPath(), os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return h.gone()
	}
	if err != nil {
		return err
	}
	if same, err := labelFile.same(h.labelFile); !same {
		if err == nil {
			err = h.gone() // a copy of the folder has taken its place
		}
		return errors.Join(err, labelFile.Close())
	}
	if err := h.openHead(labelFile); err != nil {
		return errors.Join(err, labelFile.Close())
	}
	h.store.awake.add(h)
	return nil
}

// openHead opens the head, for writing if it may, to go with an open label.
func (h *handle) openHead(labelFile file) (err error) {
	var headFile file
	if h.readOnly == nil {
		if headFile, err = h.openPart(h.headPath(), os.O_RDWR); forbidden(err) && h.labelFile == nil {
			h.readOnly = err
		}
	}
	if h.readOnly != nil {
		headFile, err = h.openPart(h.headPath(), os.O_RDONLY)
	}
	if err == nil {
		h.labelFile, h.headFile, h.lock = labelFile, headFile, newLock(h.headPath(), labelFile, headFile)
	}
	return err
}

// sleep closes the handle's files, if they are open. The caller holds inUse
// exclusively.
func (h *handle) sleep() error {
	if h.lock == nil {
		return nil
	}
	h.closeActive()
	err := h.lock.close()
	h.lock, h.scratch, h.groupBuffer = nil, make([]byte, headSize), nil
	return err
}

func (ld *logDir) gone() error { return fmt.Errorf("%s: %w", ld.dir, segment.ErrGone) }

// An awakeList holds the handles whose files are open, oldest first.
type awakeList struct {
	mu      sync.Mutex
	handles []*handle
}

// add lists a handle, and closes the files of others that have not been used
// lately. It never waits for one that is in use.
func (l *awakeList) add(h *handle) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for tries := 2 * len(l.handles); tries > 0 && len(l.handles) >= maxAwake; tries-- {
		oldest := l.handles[0]
		l.handles = l.handles[1:]
		if oldest.usedLately.Swap(false) || !oldest.inUse.TryLock() {
			l.handles = append(l.handles, oldest)
			continue
		}
		_ = oldest.sleep() // all that counts in its files has been synced
		oldest.inUse.Unlock()
	}
	l.handles = append(l.handles, h)
}

func (l *awakeList) remove(h *handle) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.handles = slices.DeleteFunc(l.handles, func(other *handle) bool { return other == h })
}
