package nats

import (
	"context"
	"math"
	"slices"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/runtime/segment"
)

// maxPolled keeps a query within the server's limit of 1,024 subjects.
const maxPolled = 1000

// A confirmation says that a log had no record after its tail up to a sequence.
// It holds for one session only, since a server may come back from a backup.
type confirmation struct {
	tail    segment.Position
	through uint64
	session *session
}

// Tails commits one barrier. It then fetches the logs' names, and the last
// records of only those that have changed since they were last confirmed.
func (d *driver) Tails(ctx context.Context, polled []remote.Log) (tails []segment.Position, err error) {
	logs := make([]*log, len(polled))
	for i, l := range polled {
		logs[i], _ = l.(*log)
	}
	for {
		now := confirmation{session: d.session.Load()}
		if now.through, err = d.barrier(ctx); err != nil {
			return nil, err
		}
		tails = tails[:0]
		subjectSize := len(logs[0].nameSubject) + len(`"",`)
		for chunk := range slices.Chunk(logs, max(1, min(maxPolled, d.maxRecordSize/subjectSize))) {
			if tails, err = d.appendTails(ctx, tails, chunk, now); err != nil {
				return nil, err
			}
		}

		// A replica that is catching up may lack a record that has been purged
		// since the barrier, and also the later one that allowed the purge.
		var lastCut uint64
		if d.conn.ConnectedClusterName() != "" {
			if lastCut, err = d.leaderLast(ctx, d.layout.log("*", "cut")); err != nil {
				return nil, err
			}
		}
		if lastCut <= now.through {
			for i, l := range logs {
				if now.tail = tails[i]; now.tail != remote.Unknown {
					l.confirmed.Store(new(now))
				}
			}
			return tails, nil
		}
	}
}

func (d *driver) appendTails(ctx context.Context, tails []segment.Position, logs []*log, now confirmation) ([]segment.Position, error) {
	var names, recs []string
	known, from := make([]segment.Position, len(logs)), uint64(math.MaxUint64)
	for i, l := range logs {
		names, recs = append(names, l.nameSubject), append(recs, l.recSubject)
		if c := l.confirmed.Load(); c != nil && c.session == now.session && c.through <= now.through {
			known[i], from = c.tail, min(from, c.through+1)
		} else {
			known[i], from = remote.Unknown, min(from, l.seq(l.Seen()))
		}
	}

	// The names come second, or a deletion in between would look like no change.
	last := map[string]uint64{} // 0 for a tombstone
	for _, q := range []query{{LastOn: recs, Seq: from}, {LastOn: names}} {
		slices.Sort(q.LastOn)
		q.LastOn = slices.Compact(q.LastOn)
		err := d.lasts(ctx, now.through, q, func(m message) {
			if last[m.subject] = m.seq; m.isTombstone() {
				last[m.subject] = 0
			}
		})
		if err != nil {
			return nil, err
		}
	}
	for i, l := range logs {
		switch seq, changed := last[l.recSubject]; {
		case last[l.nameSubject] != l.named || changed && seq < l.birth:
			known[i] = remote.Unknown
		case changed:
			known[i] = l.position(seq)
		}
	}
	return append(tails, known...), nil
}
