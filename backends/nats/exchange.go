package nats

import (
	"context"
	"time"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

// Exchange takes the records from the feed. That carries only headers, so that
// snapshots do not flood it, and a small record therefore has a copy in one.
func (l *log) Exchange(ctx context.Context, after segment.Position, data []byte) (segment.Position, []segment.Record, error) {
	l.feed.collect()
	var copied string
	if len(data) <= min(maxCopied, l.MaxRecordSize()/3) {
		copied = formatCopy(data)
	}
	start, seen := time.Now(), l.Seen()
	at, err := l.append(ctx, segment.Any, data, copied)
	if err != nil {
		return 0, nil, err
	}

	// The server sends the notice before its reply, so it is seldom far behind.
	l.feed.await(ctx, l.seq(at), max(minResend, time.Since(start)))
	if at <= seen || l.feed.skips(l.seq(seen)) {
		return 0, nil, remote.ErrLost
	}
	notices := l.feed.after(l.seq(after))
	records := make([]segment.Record, 0, len(notices))
	for _, n := range notices {
		content, ok := parseCopy(n.copy)
		if !ok && n.seq == l.seq(at) {
			content, ok = append([]byte{}, data...), true
		}
		if !ok {
			break
		}
		records = append(records, segment.Record{Position: l.position(n.seq), Data: content})
	}
	return at, records, nil
}
