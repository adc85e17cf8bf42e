package simulation

import (
	byteorder "encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/test/simulation/vault"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// TestUpgradeCutShort has the first writer of an old log die at each of its messages in
// turn, until it lives to upgrade the log. Other processes then take over.
func TestUpgradeCutShort(t *testing.T) {
	for _, format := range []int{1, 2} {
		for seed := range uint64(2) {
			s := scenario{
				processes: 2, releases: []release{release1, release3}, oldFormat: format, retention: time.Hour,
				flaw: sound, busy: true, recordLimit: 400, crashes: true,
			}
			for survived := false; !survived && !t.Failed(); {
				s.cutAt++
				t.Run(fmt.Sprintf("format=%d,seed=%d,cut=%d", format, seed, s.cutAt), func(t *testing.T) {
					w := runSchedule(t, seed, s)
					survived = slices.ContainsFunc(w.history.operations, func(op *operation) bool { return op.life.name == "A0" && op.happened() })
				})
				if s.cutAt > 200 {
					t.Fatal("the first writer never gets through")
				}
			}
		}
	}
}

// An item is encoded CBOR.
type item []byte

func num[N ~int | ~int64 | ~uint32 | ~uint64](n N) item { return cbor.AppendUint(nil, uint64(n)) }
func text(s string) item                                { return cbor.AppendString(nil, s) }
func blob(b []byte) item                                { return cbor.AppendBytes(nil, b) }
func array(items ...item) item {
	return append(cbor.AppendArray(nil, len(items)), slices.Concat(items...)...)
}

var no = item(cbor.AppendBool(nil, false))

// The kinds of record that format 3 lacks.
const kindSettings, kindSpare journal.Kind = 10, 65

// An oldWriter is the first release under an earlier syncgen. It writes the bytes that
// docs/spec/log-1-2.md gives, and keeps its state by plain calls.
type oldWriter struct {
	w    *world
	life *life
	dice *dice

	format            int
	identity, id, seq uint64
	schema            journal.Schema
	state             vault.Vault
	// report is on the ordered records that lack one, and is empty if none does.
	report []item
}

// writeOldLog fills the store with what an earlier syncgen has left, and has a last call
// of that arrive late.
func (w *world) writeOldLog() {
	d := newDice(w.seed, math.MaxUint64-2)
	b := w.build(d, release1)
	description, err := schema.Parse(vault.Schema().Description)
	if err != nil {
		w.t.Fatal(err)
	}
	o := &oldWriter{
		w: w, life: &life{name: "the old process", link: &link{name: "the old process", binary: b}}, dice: d,
		format: pick(d, 1, w.oldFormat), identity: journal.NewID(), id: journal.NewID(), schema: journal.NewSchema(description, nil), state: b.initial(),
	}
	backupAt := w.backupAt
	w.backupAt = 0 // The old log is whole.
	o.writeOrigin()
	for calls := 1 + d.n(8); calls > 0; calls-- {
		spare := o.spare()
		o.writeCall()
		if d.chance(10) {
			o.send(spare) // The call has overtaken it.
		}
		if o.format < w.oldFormat {
			o.format = 2
			o.send(o.conditional(kindSettings, num(w.retention)))
		}
		if o.report == nil && d.chance(15) {
			o.send(o.spare())
		}
	}
	w.oldRevisions, w.backupAt = uint64(len(o.state.Books.Ops)), backupAt
	if d.chance(60) {
		o.sendLate()
	}
}

func (o *oldWriter) cursor() *journal.Cursor { return &o.w.server.tap.cursor }

func (o *oldWriter) encodedState() []byte {
	data, err := vault.VaultInitialUpdate{State: o.state}.MarshalCBOR()
	if err != nil {
		o.w.t.Fatal(err)
	}
	return data
}

func (o *oldWriter) record(kind journal.Kind, body ...item) []byte {
	items := []item{num(o.format), num(int(kind)), num(o.identity), num(o.id), num(o.seq)}
	if o.format == 2 {
		items = append(items, num(0))
	}
	o.seq++
	data := array(append(append(items, body...), nil)...) // The last item is the checksum.
	return byteorder.BigEndian.AppendUint32(append(data, 0x1a), crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}

func (o *oldWriter) conditional(kind journal.Kind, body ...item) []byte {
	return o.record(kind, append([]item{num(len(o.state.Books.Ops)), num(o.cursor().Checksum)}, body...)...)
}

func (o *oldWriter) spare() []byte {
	return o.conditional(kindSpare, num(o.schema.ID), blob(o.encodedState()))
}

func (o *oldWriter) send(data []byte) {
	_, _, _ = o.w.server.append(o.life.link, segment.Any, data, true) // It has no condition to fail.
}

func (o *oldWriter) writeOrigin() {
	zero, none := num(0), array()
	snapshot := []item{
		num(o.identity), zero, zero, zero, array(array(o.schema.State.Append(nil), no)), none, zero, zero, none, none, zero, num(time.Now().UnixNano()),
	}
	if o.format == 2 {
		snapshot = append(snapshot, array(num(2), none, zero, zero, none, none, num(o.w.retention), none, none, no, text("")))
	}
	o.send(o.record(journal.KindOrigin, zero, zero, num(1), zero, blob(array(append(snapshot, o.encodedState())...))))
}

// call returns a call as it is logged.
func (o *oldWriter) call(id, actor string, args ...int) item {
	var encoded []item
	for _, arg := range args {
		encoded = append(encoded, cbor.AppendInt(nil, int64(arg)))
	}
	if o.format == 1 {
		return array(text(id), array(encoded...))
	}
	return array(text(id), text(actor), array(encoded...))
}

// batch returns a record of calls. It must be made before they are run.
func (o *oldWriter) batch(ordered bool, keys item, calls ...item) []byte {
	c, batch := o.cursor(), []item{num(o.schema.ID), num(time.Now().UnixNano()), array(calls...)}
	switch {
	case ordered:
		return o.record(journal.KindOrdered, append([]item{num(c.Count), num(c.Checksum), array()}, batch...)...)
	case o.format == 2:
		batch = append(batch, blob(nil), keys, array(o.report...))
		o.report = nil
	}
	return o.conditional(journal.KindUpdates, batch...)
}

func (o *oldWriter) stamp() runtime.Stamp {
	return runtime.Stamp{Time: time.Now(), Revision: uint64(len(o.state.Books.Ops)) + 1}
}

// writeCall logs a deposit, a transaction or an ordered call.
func (o *oldWriter) writeCall() {
	d, h := o.dice, &o.w.history
	in := input{kind: pick(d, deposit, depositAndTransfer), to: 1, n: 1, signed: o.format == 2 && d.chance(30)}
	ordered := o.format == 2 && d.chance(50)
	if ordered {
		in.kind, in.n = pick(d, deposit, transfer), 1+d.n(4)
	}
	in.keyed = o.format == 2 && in.kind == depositAndTransfer
	op := h.begin(operation{input: in}, o.life)
	id, actor := op.id, op.actor()

	var receipt vault.Receipt
	var err error
	failed := array()
	switch in.kind {
	case deposit:
		o.send(o.batch(ordered, array(), o.call("Deposit", actor, id, 0, in.n)))
		receipt = o.state.Deposit(o.stamp(), id, 0, in.n)
	case transfer:
		o.send(o.batch(ordered, array(), o.call("Transfer", actor, id, 0, 1, in.n)))
		if o.state.Books.Balances[0] < in.n {
			failed, err = array(num(0)), vault.ErrFunds
		} else {
			receipt, err = o.state.Transfer(o.stamp(), id, 0, 1, in.n)
		}
	default:
		keyID, expires := journal.NewKeyID(keyOf(id)), time.Now().Add(24*time.Hour).UnixNano()
		key := array(blob(keyID[:]), num(o.schema.ID), num(0), num(0), num(o.stamp().Revision+1), num(expires), blob(nil))
		o.send(o.batch(false, array(key), o.call("Deposit", actor, id, 0, 1), o.call("Transfer", actor, -id, 0, 1, 1)))
		o.state.Deposit(o.stamp(), id, 0, 1)
		receipt, err = o.state.Transfer(o.stamp(), -id, 0, 1, 1)
	}
	if ordered && o.report == nil {
		o.report = []item{num(o.cursor().Count)}
	}
	if ordered {
		o.report = append(o.report, failed, blob(nil))
	}
	h.end(op, receipt, err)
	if err == nil {
		o.w.witness.see(sighting{source: op.String(), revision: receipt.Length, mark: receipt.Mark, moves: unknown, gifts: unknown})
	}
}

// sendLate sends a deposit and a request for a turn, which are still on their way when the new processes start.
func (o *oldWriter) sendLate() {
	w, after := o.w, segment.Any
	if o.format == 1 {
		after = w.server.contents().tail
	}
	op := w.history.begin(operation{input: input{kind: deposit, n: 1}}, o.life)
	w.history.end(op, vault.Receipt{}, runtime.ErrOutcomeUnknown)
	data := o.batch(o.format == 2, array(), o.call("Deposit", "", op.id, 0, 1))
	turn := o.record(journal.KindTurn, num(50*time.Millisecond), num(time.Now().UnixNano()))
	delay := o.dice.upTo(pick(o.dice, 10*time.Millisecond, 50*time.Millisecond))
	w.late.Go(func() {
		time.Sleep(delay)
		_, _, _ = w.server.append(o.life.link, after, data, true) // Nobody hears the answer.
		o.send(turn)
	})
}
