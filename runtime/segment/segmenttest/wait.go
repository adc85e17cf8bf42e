package segmenttest

import (
	"context"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

// settle gives a waiter time to block. A test holds either way; this only makes
// it likely to take the path that matters.
func settle() { time.Sleep(20 * time.Millisecond) }

// await waits in the background until the tail is past after, or Wait fails.
func await(ctx context.Context, seg segment.Segment, after segment.Position) <-chan error {
	result := make(chan error, 1)
	go func() {
		for {
			if err := seg.Wait(ctx, after); err != nil {
				result <- err
				return
			}
			// If Tail fails for a lasting reason, the next Wait has to say so too.
			if tail, err := seg.Tail(ctx); err == nil && tail > after {
				result <- nil
				return
			}
		}
	}()
	return result
}

func (b *backend) outcome(result <-chan error) error {
	b.Helper()
	select {
	case err := <-result:
		return err
	case <-b.ctx.Done():
		b.Fatal("Wait was not woken")
		return nil
	}
}

func waitBehind(b *backend) {
	writer, waiter := b.join(), b.join()
	records := b.fill(writer, 2, 0)
	b.ok("Wait(0)", waiter.Wait(b.ctx, 0))
	b.ok("Wait behind the tail", waiter.Wait(b.ctx, records[0].Position))

	// A follower must come to learn that it has missed a record.
	b.truncate(writer, last(records))
	b.ok("Wait behind a truncated tail", b.join().Wait(b.ctx, records[0].Position))
}

func waitWakes(b *backend) {
	writer, other := b.join(), b.join()
	var tail segment.Position
	for round := range 10 {
		results := []<-chan error{await(b.ctx, writer, tail), await(b.ctx, other, tail), await(b.ctx, other, tail)}
		if round%2 == 0 { // in the other rounds the append races the start of the wait
			settle()
		}
		tail = b.put(writer, tail, []byte("wake up")).Position
		for _, result := range results {
			b.ok("Wait", b.outcome(result))
		}
		if round%3 == 0 {
			b.truncate(writer, tail)
		}
	}
}

// waitIdle checks that a loop over Wait does not spin. A slow machine only
// lowers the count.
func waitIdle(b *backend) {
	seg := b.join()
	tail := last(b.fill(seg, 2, 0))
	b.truncate(seg, tail)
	ctx, cancel := context.WithTimeout(b.ctx, 250*time.Millisecond)
	defer cancel()
	for returns := 0; ; returns++ {
		if err := seg.Wait(ctx, tail); err != nil {
			b.fails("Wait", err, context.DeadlineExceeded)
			return
		}
		if returns == 100 {
			b.Fatal("Wait keeps returning although nothing was appended")
		}
	}
}

func waitEnds(b *backend) {
	store, other := b.connect(), b.connect()
	ctx, cancel := context.WithCancel(b.ctx)
	defer cancel()
	closing := b.open(store, "shared")
	byCancel := await(ctx, b.open(store, "shared"), 0)
	byClose := await(b.ctx, closing, 0)
	byAppend := await(b.ctx, b.open(store, "shared"), 0)
	byDelete := await(b.ctx, b.open(store, "deleted"), 0)
	byStoreClose := await(b.ctx, b.open(store, "idle"), 0)
	settle()

	cancel()
	b.fails("Wait when cancelled", b.outcome(byCancel), context.Canceled)
	b.ok("Close", closing.Close())
	b.fails("Wait when its handle is closed", b.outcome(byClose), segment.ErrClosed)
	b.put(b.open(other, "shared"), 0, nil)
	b.ok("Wait when others have left", b.outcome(byAppend))

	b.ok("Delete", other.Delete(b.ctx, "deleted"))
	b.open(other, "deleted")
	b.fails("Wait when its segment is deleted", b.outcome(byDelete), segment.ErrGone)
	b.ok("Close", store.Close())
	b.fails("Wait when its store is closed", b.outcome(byStoreClose), segment.ErrClosed)
}
