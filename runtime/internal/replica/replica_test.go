package replica

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/test/transcript"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/wire"
)

func TestTranscripts(t *testing.T) {
	transcript.Run(t, "testdata/replica.txt", func(t *testing.T) func([]string) []string {
		d := &dialogue{t: t, format: 2, now: time.Unix(1e9, 0), processes: map[string]*process{}}
		return func(words []string) []string {
			d.out = nil
			d.interpret(words)
			return d.out
		}
	})
}

// A till's one mutator adds to its cash, and then refuses if that is negative.
type till struct{ Cash int }

var codec = &typed.Codec[till]{
	Encode: func(e *wire.Encoder, s *till) {
		e.Struct(1)
		wire.EncodeInt(e.Field("Cash"), &s.Cash)
	},
	Decode: func(d *wire.Decoder, s *till) {
		fields := d.Struct()
		wire.DecodeInt(fields.Field("Cash"), &s.Cash)
		fields.End()
	},
	Clone: func(_ *wire.Cloner, dst, src *till) { *dst = *src },
}

var tillIn = typed.Unwrap[till]

type add int

func (add) UpdateID() string { return "Add" }

func (n add) EncodeArgs(e *wire.Encoder) {
	e.Args(1)
	wire.EncodeInt(e, &n)
}

// program returns the till's code, with some quirks.
func program(quirks []string) *Program {
	has := func(quirk string) bool { return slices.Contains(quirks, quirk) }
	number := &schema.Type{Kind: schema.Int, Size: 64}
	runs := 0
	return &Program{
		Schema: journal.NewSchema(&schema.State{
			ID: "Till", Version: 1, Type: &schema.Type{Kind: schema.Struct, Fields: []schema.Field{{Name: "Cash", Type: number}}},
			Updates: []schema.Update{{ID: "Add", Params: []*schema.Type{number}, Fingerprint: fmt.Sprint(has("regenerated"))}},
		}),
		Apply: func(u Update, state typed.State, _ Stamp) error {
			s, n := tillIn(state), int(u.(add))
			if has("doubling") {
				n *= 2
			}
			if runs++; has("drifting") {
				n += runs
			}
			if s.Cash += n; s.Cash < 0 {
				return errors.New("overdrawn")
			}
			return nil
		},
		Mutators: map[string]*Mutator{"Add": {
			ID: "Add", Plain: true, FailsClean: has("stale"),
			Restore: func(_ *wire.Cloner, _ Update, dst, src typed.State) { tillIn(dst).Cash = tillIn(src).Cash },
			Decode: func(d *wire.Decoder) Update {
				var n add
				args := d.Args()
				wire.DecodeInt(args.Next(), &n)
				args.End()
				return n
			},
		}},
		Zero: codec.Wrap(till{}),
	}
}

// A dialogue has processes share a log that is a slice.
type dialogue struct {
	t         *testing.T
	format    int
	now       time.Time
	log       []journal.Record
	processes map[string]*process
	out       []string
}

type process struct {
	*Replica
	program *Program
	cursor  journal.Cursor
	id, seq uint64
	read    int
	ordered bool
}

func (d *dialogue) printf(format string, args ...any) {
	d.out = append(d.out, fmt.Sprintf(format, args...))
}

func (d *dialogue) interpret(words []string) {
	switch p := d.processes[words[0]]; {
	case words[0] == "format":
		d.format = d.number(words[1])
	case words[0] == "after":
		d.now = d.now.Add(time.Duration(d.number(words[1])) * time.Second)
	case words[0] == "open":
		d.open(words[1], words[2:])
	case words[1] == "draft", words[1] == "rehearse":
		p.ordered = words[1] == "rehearse"
		p.Draft.Begin(d.now, Room{Limit: 1000}, p.ordered)
		for _, word := range words[2:] {
			p.Draft.Start()
			if r := p.Draft.Add(add(d.number(word)), true, "", p.program.Apply); r.Err != nil {
				d.printf("%s: %v", word, r.Err)
			}
		}
		p.Draft.Read(func(s typed.State) { d.printf("the draft has %d calls and leads to %d", p.Draft.Len(), tillIn(s).Cash) })
	case words[1] == "send":
		d.send(p)
	case words[1] == "report":
		p.seq++
		d.log = append(d.log, journal.Record{Kind: journal.KindReceipt, Writer: p.id, Seq: p.seq, Basis: p.cursor.Basis(), Report: p.Reports(1000)[0]})
	case words[1] == "read":
		d.read(p)
	default:
		d.t.Fatalf("unknown command %q", words)
	}
}

func (d *dialogue) open(name string, quirks []string) {
	p := &process{program: program(quirks), id: uint64(len(d.processes) + 1)}
	d.processes[name] = p
	p.Replica = New(p.program, &p.cursor, Config{Reinterpret: slices.Contains(quirks, "reinterpreting"), MaxRecord: 1000, Logger: slog.New(d)})
	plain := program(nil)
	state, err := plain.AppendState(nil, plain.Zero)
	d.check(err)
	img := journal.NewImage(&journal.Snapshot{
		Header: journal.Header{Format: d.format, Catalog: journal.Catalog{plain.Schema, program([]string{"regenerated"}).Schema}},
		State:  state, Schema: plain.Schema,
	})
	p.cursor = img.Cursor
	d.check(p.Adopt(img, d.now))
}

func (d *dialogue) send(p *process) {
	p.seq++
	r := journal.Record{Kind: journal.KindUpdates, Writer: p.id, Seq: p.seq, Link: p.cursor.Link, Batch: p.Draft.Batch()}
	r.Batch = *r.Batch.Clone()
	var bodies []Body
	if p.ordered {
		r.Kind, r.Basis, bodies = journal.KindOrdered, p.cursor.Basis(), slices.Repeat([]Body{p.program.Apply}, r.Batch.Count)
	}
	p.Expect(r.Writer, r.Seq, bodies)
	d.log = append(d.log, r)
}

func (d *dialogue) read(p *process) {
	_, hadResults := p.Results()
	for ; p.read < len(d.log); p.read++ {
		r := d.log[p.read]
		r.Format = d.format
		r.Encode()
		e, err := p.cursor.Advance(p.cursor.Read+1, &r)
		if d.check(err); e.Batch != nil {
			p.Push(e.Batch)
		}
	}
	d.check(p.Sync(d.now))
	if results, ok := p.Results(); ok && !hadResults && p.ordered {
		d.printf("its calls end with %v", results)
	}
	state, revision := p.Committed()
	d.printf("cash %d at revision %d", tillIn(state).Cash, revision)
	switch {
	case p.Stall() != nil:
		d.printf("stalled: %s", strings.Split(p.Stall().Error(), ";")[0])
	case p.Outdated():
		d.printf("must be made afresh")
	case !p.Level():
		d.printf("waits for a report")
	}
	if p.TakeDebt() {
		d.printf("owes a snapshot")
	}
}

func (d *dialogue) number(word string) int {
	n, err := strconv.Atoi(word)
	d.check(err)
	return n
}

func (d *dialogue) check(err error) {
	if err != nil {
		d.t.Fatal(err)
	}
}

// A dialogue is a [slog.Handler] that prints the first clause of each message.

func (d *dialogue) Enabled(context.Context, slog.Level) bool { return true }
func (d *dialogue) WithAttrs([]slog.Attr) slog.Handler       { return d }
func (d *dialogue) WithGroup(string) slog.Handler            { return d }

func (d *dialogue) Handle(_ context.Context, r slog.Record) error {
	d.printf("%s %s", r.Level, strings.Split(strings.TrimPrefix(r.Message, "syncgen: "), ";")[0])
	return nil
}
