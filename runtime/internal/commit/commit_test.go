package commit

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/transcript"
	"github.com/syncgen/syncgen/runtime/segment"
)

func TestTranscripts(t *testing.T) {
	transcript.Run(t, "testdata/commit.txt", func(t *testing.T) func([]string) []string {
		d := &dialogue{t: t, now: time.Unix(1e9, 0)}
		d.cursor, _ = journal.NewCursor(&journal.Snapshot{Header: journal.Header{Format: journal.Format}, Position: 1})
		d.writer = NewWriter(&d.cursor, Config{ID: 1, Limit: 1000})
		return d.interpret
	})
}

// A dialogue plays the store, the clock and the other writers.
type dialogue struct {
	t      *testing.T
	now    time.Time
	cursor journal.Cursor
	writer *Writer

	last   Step
	sent   []byte // the last record that was proposed
	moved  bool
	rivals uint64 // their sequence number
}

var answers = map[string]error{
	"conflict": segment.ErrConflict, "rejected": segment.ErrRejected, "closed": segment.ErrClosed, "reset": errors.New("connection reset"),
}

// batch returns a call with a patch of some size, or an ordered one if that is 0.
func (d *dialogue) batch(patch int) journal.Batch {
	call := journal.Call{ID: []byte("Add"), Args: cbor.AppendArray(nil, 0), End: journal.EndsTransaction}
	if patch > 0 {
		call.End, call.Patch = journal.EndsPatch, make([]byte, patch)
	}
	return journal.Batch{Time: d.now.UnixNano(), Calls: []journal.Call{call}}
}

func (d *dialogue) interpret(words []string) []string {
	switch words[0] {
	case "commit":
		r := &journal.Record{Kind: journal.KindUpdates, Batch: d.batch(1), Link: d.cursor.Link}
		if slices.Contains(words, "ordered") {
			r.Kind, r.Batch = journal.KindOrdered, d.batch(0)
		} else if slices.Contains(words, "huge") {
			r.Batch = d.batch(1500)
		}
		d.moved = false
		step := d.writer.Commit(Proposal{Record: r, Start: d.now, Orderable: !slices.Contains(words, "transaction")})
		d.sent = r.Encode()
		return d.show(step)
	case "await":
		return d.show(d.writer.Await(d.now, !slices.Contains(words, "transaction"), false))
	case "ok", "landed", "conflict", "rejected", "closed", "reset":
		a := Answer{Err: answers[words[0]], Moved: d.moved}
		if words[0] == "landed" {
			a.At = d.cursor.Read + 1
			if len(words) > 1 {
				a.At = segment.Position(d.number(words[1]))
			}
		}
		if d.last.Op == Accept {
			d.read([]string{"own"})
		}
		if d.last.Op == Sleep {
			d.now = d.now.Add(d.last.Pause)
		}
		return d.show(d.writer.Next(d.now, a))
	case "read":
		return d.read(words[1:])
	case "after":
		d.now = d.now.Add(d.duration(words[1]))
		return nil
	case "mode":
		return []string{map[bool]string{true: "ordered", false: "conditional"}[d.writer.Ordered(d.now)]}
	case "first":
		turn, _ := d.writer.FirstTurn(d.now)
		return []string{map[bool]string{true: "nobody", false: fmt.Sprint("writer ", turn.Writer)}[turn.Writer == 0]}
	case "withdraw":
		if data := d.writer.Withdraw(d.now); data != nil {
			return []string{d.describe(data)}
		}
		return []string{"nothing to send"}
	}
	d.t.Fatalf("unknown command %q", words)
	return nil
}

// read moves the cursor past a record.
func (d *dialogue) read(words []string) []string {
	d.rivals++
	r := journal.Record{Writer: 2, Seq: d.rivals}
	switch words[0] {
	case "own":
		r = d.parse(d.sent)
	case "request":
		r = d.parse(d.last.Data)
	case "rival":
		r.Kind, r.Batch, r.Link, d.moved = journal.KindUpdates, d.batch(1), d.cursor.Link, true
		if slices.Contains(words, "other-code") {
			r.Batch.Schema++
		}
	case "seal":
		r.Kind, r.Link, d.moved = journal.KindSeal, d.cursor.Link, true
	case "notice":
		r.Kind = journal.KindNotice
	case "turn": // WRITER DURATION [CLOCK'S LAG]
		r.Kind, r.Writer = journal.KindTurn, uint64(d.number(words[1]))
		r.Turn = journal.Turn{Duration: d.duration(words[2]), AskedAt: d.now.UnixNano()}
		if len(words) > 3 {
			r.Turn.AskedAt -= int64(d.duration(words[3]))
		}
	}
	r.Encode()
	e, err := d.cursor.Advance(d.cursor.Read+1, &r)
	if err != nil {
		d.t.Fatal(err)
	}
	d.writer.Saw(&r, e, d.now)
	d.writer.CaughtUp(d.now)
	if r.Kind == journal.KindOrdered && e.Batch == nil {
		return []string{"(void)"}
	}
	return nil
}

func (d *dialogue) show(s Step) []string {
	d.last = s
	var text string
	switch s.Op {
	case End:
		text = [...]string{Done: "done", Again: "again", Failed: "failed", Unknown: "unknown"}[s.Outcome.Status]
		if err := s.Outcome.Err; err != nil {
			text += ": " + strings.Split(err.Error(), ":")[0]
		}
	case Append:
		if text = fmt.Sprintf("append %s after %d", d.describe(s.Data), s.After); s.After == segment.Any {
			text = "append " + d.describe(s.Data)
		}
	case Exchange:
		text = "exchange " + d.describe(s.Data)
	case ReadPast:
		text = fmt.Sprint("read past ", s.After)
	default:
		text = map[Op]string{Accept: "accept", Read: "read", Peek: "peek", Sleep: "sleep"}[s.Op]
	}
	if s.InDoubt && s.Op != End {
		text += " (in doubt)"
	}
	return []string{text}
}

func (d *dialogue) describe(data []byte) string {
	r := d.parse(data)
	if r.Kind == journal.KindTurn {
		return fmt.Sprintf("a turn of %v", r.Turn.Duration)
	}
	return fmt.Sprintf("%s #%d", r.Kind, r.Seq)
}

func (d *dialogue) parse(data []byte) journal.Record {
	r, err := journal.Parse(segment.Record{Data: data})
	d.check(err)
	return r
}

func (d *dialogue) number(word string) int {
	n, err := strconv.Atoi(word)
	d.check(err)
	return n
}

func (d *dialogue) duration(word string) time.Duration {
	duration, err := time.ParseDuration(word)
	d.check(err)
	return duration
}

func (d *dialogue) check(err error) {
	if err != nil {
		d.t.Fatal(err)
	}
}
