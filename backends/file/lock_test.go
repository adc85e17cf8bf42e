package file

import (
	"context"
	"testing"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

// soon returns a context that ends while a call is waiting.
func soon(t *testing.T) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestStalledLockHolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	stalled := openLog(t, connect(t, osFS{}, dir, smallFiles))
	store := connect(t, osFS{}, dir, smallFiles)
	patient, closing := openLog(t, store), openLog(t, store)
	fill(t, stalled, 2)
	_, err := stalled.enter(t.Context())
	check(t, err)

	// Readers are not held up, and the others give up when told to.
	wantLog(t, patient, 1, 2)
	for range 2 {
		_, err = patient.Append(soon(t), 2, nil)
		wantError(t, err, context.DeadlineExceeded, segment.ErrRejected)
	}
	wantError(t, patient.Truncate(soon(t), 2), context.DeadlineExceeded)
	wantError(t, store.Delete(soon(t), logName), context.DeadlineExceeded)
	_, err = store.Open(soon(t), logName)
	wantError(t, err, context.DeadlineExceeded)

	result := make(chan error)
	go func() {
		_, err := closing.Append(t.Context(), 2, nil)
		result <- err
	}()
	<-soon(t).Done()
	check(t, closing.Close())
	wantError(t, <-result, segment.ErrClosed)

	// The abandoned waits neither act nor keep the lock.
	stalled.leave()
	fill(t, patient, 3)
	fill(t, stalled, 4)
	wantLog(t, patient, 1, 4)
}

func TestBusyWriterQueuesBehindWaiter(t *testing.T) {
	t.Parallel()
	store := connect(t, osFS{}, t.TempDir(), smallFiles)
	busy, waiter := openLog(t, store), openLog(t, store)

	// The waiter has been woken, but has not yet run.
	check(t, waiter.lock.gate.lock())
	busy.lock.lastTurn = time.Now().Add(-bargeFor)
	_, err := busy.Append(soon(t), 0, nil)
	wantError(t, err, context.DeadlineExceeded)

	waiter.lock.gate.unlock()
	fill(t, busy, 1)
}
