package nats

import (
	"context"
	"encoding/base64"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	// feedLinger is how long a feed keeps records after the last Exchange.
	feedLinger = 10 * time.Second

	// A feed forgets its oldest notices beyond these.
	maxNotices     = 1024
	maxNoticeBytes = 1 << 20
)

// A notice is the server's report of a record that it has committed.
type notice struct {
	previous, seq uint64 // of the record before it in the log, and its own
	copy          string // its [copyHeader], if any
}

// A feed receives a log's news, for followers and for Exchange. The server sends
// each notice at most once, but each names the record before, so a run of them
// proves that it has no gap.
type feed struct {
	driver  *driver
	subject string
	birth   uint64

	mu        sync.Mutex
	sub       *nats.Subscription
	announce  map[*func(segment.Position)]struct{}
	exchanged time.Time   // when Exchange last began
	lingering *time.Timer // nil unless the feed runs for Exchange
	notices   []notice    // in order
	bytes     int
	arrived   chan struct{} // closed at the next notice, if anyone waits for it
	mute      bool          // whether a notice was waited for in vain, and none has come since
}

// follow passes each new tail to announce until stop is called.
func (f *feed) follow(announce func(segment.Position)) (stop func(), err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.subscribe(); err != nil {
		return nil, err
	}
	if f.announce == nil {
		f.announce = map[*func(segment.Position)]struct{}{}
	}
	f.announce[&announce] = struct{}{}
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.announce, &announce)
		f.unsubscribeIfUnused()
	}, nil
}

// collect keeps the copies of records from now until Exchange has not been called
// for a while.
func (f *feed) collect() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.exchanged = time.Now(); f.lingering != nil || f.subscribe() != nil {
		return
	}
	release := context.AfterFunc(f.driver.life, f.stopCollecting)
	f.lingering = time.AfterFunc(feedLinger, func() {
		f.mu.Lock()
		left := feedLinger - time.Since(f.exchanged)
		if left > 0 && f.lingering != nil {
			f.lingering.Reset(left)
		}
		f.mu.Unlock()
		if left <= 0 && release() {
			f.stopCollecting()
		}
	})
}

func (f *feed) stopCollecting() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lingering.Stop()
	f.lingering = nil
	f.forgetFirst(len(f.notices))
	f.unsubscribeIfUnused()
}

func (f *feed) subscribe() (err error) {
	if f.sub == nil {
		f.sub, err = f.driver.conn.Subscribe(f.subject, f.receive)
	}
	return err
}

func (f *feed) unsubscribeIfUnused() {
	if len(f.announce) == 0 && f.lingering == nil {
		_ = f.sub.Unsubscribe() // fails only if the subscription has ended
		f.sub, f.notices, f.bytes = nil, nil, 0
	}
}

func (f *feed) receive(m *nats.Msg) {
	n := notice{previous: number(m.Header, jetstream.LastSequenceHeader), seq: number(m.Header, jetstream.SequenceHeader)}
	f.mu.Lock()
	defer f.mu.Unlock()
	tail := remote.Unknown
	if n.seq > f.birth && m.Header.Get(deletedHeader) == "" {
		if tail = segment.Position(n.seq - f.birth); f.lingering != nil {
			n.copy = m.Header.Get(copyHeader)
		}
		f.keep(n)
	}
	for announce := range f.announce {
		(*announce)(tail)
	}
}

func (f *feed) keep(n notice) {
	if f.has(n.seq) {
		f.forgetFirst(len(f.notices)) // the stream has gone back, as after a restore
	}
	f.notices, f.bytes, f.mute = append(f.notices, n), f.bytes+len(n.copy), false
	for len(f.notices) > maxNotices || f.bytes > maxNoticeBytes {
		f.forgetFirst(1)
	}
	if f.arrived != nil {
		close(f.arrived)
		f.arrived = nil
	}
}

func (f *feed) has(seq uint64) bool {
	return len(f.notices) > 0 && f.notices[len(f.notices)-1].seq >= seq
}

func (f *feed) forgetFirst(n int) {
	for _, old := range f.notices[:n] {
		f.bytes -= len(old.copy)
	}
	clear(f.notices[:n])
	f.notices = f.notices[n:]
}

// await waits for the notice of a record or a later one, for a time at most. It
// does not wait for a feed that seems to bring nothing.
func (f *feed) await(ctx context.Context, seq uint64, limit time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var timeout <-chan time.Time
	for !f.has(seq) && !f.mute && ctx.Err() == nil {
		if f.arrived == nil {
			f.arrived = make(chan struct{})
		}
		if timeout == nil {
			timeout = time.After(limit)
		}
		arrived, late := f.arrived, false
		f.mu.Unlock()
		select {
		case <-arrived:
		case <-ctx.Done():
		case <-timeout:
			late = true
		}
		if f.mu.Lock(); late {
			f.mute = true
			return
		}
	}
}

// skips reports whether the log is known to have no record at a sequence.
func (f *feed) skips(seq uint64) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(f.notices, func(n notice) bool { return n.previous < seq && seq < n.seq })
}

// after returns the notices that follow a sequence with no gap. It forgets earlier
// ones, since readers move forward.
func (f *feed) after(seq uint64) []notice {
	f.mu.Lock()
	defer f.mu.Unlock()
	first := slices.IndexFunc(f.notices, func(n notice) bool { return n.seq > seq })
	if first < 0 {
		return nil
	}
	f.forgetFirst(first)
	linked := 0
	for ; linked < len(f.notices) && f.notices[linked].previous <= seq; linked++ {
		seq = f.notices[linked].seq
	}
	return slices.Clone(f.notices[:linked])
}

// maxCopied is the size of the largest record that Exchange copies to a header.
const maxCopied = 8 << 10

// formatCopy returns a [copyHeader], which is never empty.
func formatCopy(data []byte) string {
	return string(base64.RawStdEncoding.AppendEncode([]byte{'='}, data))
}

func parseCopy(header string) (data []byte, ok bool) {
	if header == "" {
		return nil, false
	}
	data, err := base64.RawStdEncoding.DecodeString(header[1:])
	return data, err == nil
}
