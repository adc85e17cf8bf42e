package digest

import (
	"math"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/internal/typed"
)

// What a digest may cost, in bytes of encoded state.
const (
	// A field up to this size is always covered whole.
	cheapField = 256
	// What the calls wrote is covered up to this size, plus four times their own.
	cheapWrite = 1 << 10
	// The whole state is covered when there is credit for it. Credit grows by a byte
	// in so much time, which keeps the cost near a hundredth of a core.
	maxCredit  = 64 << 10
	creditTime = 4 * time.Microsecond
	// A state that has proved too large is tried again only after this much more credit.
	tooLargeDebt = 32 * maxCredit
)

// A Digester makes and checks the digests of one committed copy, batch by batch.
// Each batch takes a call of Take or Check, and of Repeats if it is kept.
type Digester struct {
	sketcher
	summer summer
	// Self reads the digests of this binary's own schema.
	Self *Peer

	usual     []mode // whole for the cheap fields, and written for the others
	wholeSize int    // of the whole state, when last seen
	credit    int
	creditAt  time.Time

	// These describe the latest batch.
	modes         []mode
	before, after sum
	afterSketch   []byte // or its beginning
	// beforeIsWhole says that before is the sum of all of the committed copy.
	beforeIsWhole bool

	change, theirs, difference sum
	digest                     []byte
}

// New returns a Digester for states like the one given, whose stored type is t.
func New(t *schema.Type, like typed.State) *Digester {
	root := newBucket(0, "", 0, t)
	return &Digester{
		sketcher: newSketcher(t, like), summer: summer{root: root}, Self: newPeer(root, t),
		usual: make([]mode, len(t.Fields)), modes: make([]mode, len(t.Fields)), credit: maxCredit,
	}
}

// Peer returns the reader of the digests of a binary whose state is of type t.
func (d *Digester) Peer(t *schema.Type) *Peer { return newPeer(d.summer.root, t) }

// Take returns the digest of what calls of some size changed between two states,
// in at most room bytes, or nil. It is valid until the next call.
func (d *Digester) Take(before, after typed.State, calls Footprints, size, room int, now time.Time) []byte {
	limit := cheapWrite + 4*size
	if !d.tryWhole(before, after, calls, limit, now) {
		if copy(d.modes, d.usual); d.measure(before, after, calls, limit) < 0 {
			d.narrow(before, after, calls, limit)
		}
	}
	d.change = minus(d.change[:0], d.after, d.before)
	if d.digest = appendDigest(d.digest[:0], d.modes, d.change); len(d.digest) > room {
		d.digest = appendDigest(d.digest[:0], slices.Repeat([]mode{skipped}, len(d.modes)), nil)
	}
	if len(d.digest) > room {
		return nil
	}
	return d.digest
}

// tryWhole measures the whole states, if that is affordable.
func (d *Digester) tryWhole(before, after typed.State, calls Footprints, limit int, now time.Time) bool {
	if d.wholeSize > cheapField {
		earned := max(now.Sub(d.creditAt), 0) / creditTime
		if d.credit, d.creditAt = min(d.credit+int(min(earned, tooLargeDebt)), maxCredit), now; d.credit < d.wholeSize {
			return false
		}
	}
	fill(d.modes, whole)
	size := d.measure(before, after, calls, max(limit, d.credit))
	if d.wholeSize = size; size < 0 {
		d.wholeSize = maxCredit
	}
	switch {
	case size < 0 && d.credit == maxCredit:
		d.credit, d.creditAt = -tooLargeDebt, now
	case d.wholeSize > cheapField:
		d.credit, d.creditAt = max(d.credit-d.wholeSize, 0), now
	}
	return size >= 0
}

// narrow covers less of each field that is over the limit by itself, and measures.
func (d *Digester) narrow(before, after typed.State, calls Footprints, limit int) {
	alone := make([]mode, len(d.modes))
	fits := func(state typed.State) bool {
		_, err := d.sketch(state, alone, calls, limit)
		return err == nil
	}
	for i := range d.modes {
		for fill(alone, skipped); d.modes[i] < skipped; d.modes[i]++ {
			alone[i] = d.modes[i]
			if d.begin(); fits(before) && fits(after) {
				break
			}
			d.usual[i] = written
		}
	}
	if d.measure(before, after, calls, limit*len(d.modes)) < 0 {
		d.skipAll()
	}
}

func (d *Digester) skipAll() {
	fill(d.modes, skipped)
	d.before, d.after, d.beforeIsWhole = d.before[:0], d.after[:0], false
}

// measure sums what the modes cover of both states. It returns the size of that in
// the second, or -1 if either is over the limit or cannot be encoded.
func (d *Digester) measure(before, after typed.State, calls Footprints, limit int) int {
	d.begin()
	if isWhole := all(d.modes, whole); !isWhole || !d.beforeIsWhole {
		encoded, err := d.sketch(before, d.modes, calls, limit)
		if err != nil {
			return -1
		}
		d.before, d.beforeIsWhole = d.summer.sum(d.before[:0], encoded, false), isWhole
	}
	encoded, err := d.sketch(after, d.modes, calls, limit)
	if err != nil {
		return -1
	}
	d.afterSketch = append(d.afterSketch[:0], encoded[:min(len(encoded), cheapWrite)]...)
	if d.after = d.summer.sum(d.after[:0], encoded, false); len(encoded) > cheapField || !all(d.usual, whole) {
		for i, size := range fieldSizes(encoded) {
			if d.modes[i] == whole && size > cheapField {
				d.usual[i] = written
			} else if d.modes[i] == whole {
				d.usual[i] = whole
			}
		}
	}
	return len(encoded)
}

// Check compares what calls changed between two states with a peer's digest.
func (d *Digester) Check(before, after typed.State, calls Footprints, peer *Peer, digest []byte) Finding {
	if !peer.modes(d.modes, digest) || all(d.modes, skipped) || d.measure(before, after, calls, math.MaxInt) < 0 {
		d.skipAll()
		return Finding{}
	}
	d.change = minus(d.change[:0], d.after, d.before)
	d.theirs = readChange(d.theirs[:0], digest, peer.fields)
	d.difference = minus(d.difference[:0], d.change, d.theirs)
	f := Finding{Path: peer.differs(d.difference, func(field int) bool { return d.modes[field] != skipped }), Complete: true}
	for i, j := range peer.theirs {
		f.Complete = f.Complete && (j < 0 || d.modes[i] != skipped)
	}
	return f
}

// Compare compares a digest that Take has returned with a peer's of the same calls,
// in the fields that both cover alike. It returns a path as in a [Finding].
func (d *Digester) Compare(ours []byte, peer *Peer, digest []byte) string {
	if len(ours) == 0 || len(digest) < modeBytes(peer.fields) || peer == d.Self && slices.Equal(ours, digest) {
		return ""
	}
	difference := minus(nil, readChange(nil, ours, d.Self.fields), readChange(nil, digest, peer.fields))
	return peer.differs(difference, func(field int) bool {
		return modeAt(ours, field) != skipped && modeAt(ours, field) == modeAt(digest, peer.theirs[field])
	})
}

// Repeats reports whether the committed copy, on which the batch has now been run
// as well, has come out as the other did.
func (d *Digester) Repeats(committed typed.State, calls Footprints) bool {
	d.beforeIsWhole = false
	if all(d.modes, skipped) {
		return true
	}
	encoded, err := d.sketch(committed, d.modes, calls, math.MaxInt)
	if err != nil {
		return false
	}
	if len(encoded) < cheapWrite && slices.Equal(encoded, d.afterSketch) {
		d.before = append(d.before[:0], d.after...)
	} else {
		d.before = d.summer.sum(d.before[:0], encoded, false)
	}
	same := slices.Equal(d.before, d.after)
	d.beforeIsWhole = same && all(d.modes, whole)
	return same
}

// A Likeness says how alike two whole states are.
type Likeness uint8

// The degrees of likeness.
const (
	Different Likeness = iota
	// Equivalent states differ only in that one has an empty map where the other has a nil one.
	Equivalent
	Equal
)

// Liken compares two whole states, and returns the encoded size of the second. A
// state that cannot be encoded is like only another such.
func (d *Digester) Liken(a, b typed.State) (_ Likeness, size int) {
	hash := func(state typed.State, exact bool) (sum, error) {
		encoded, err := d.sketch(state, nil, nil, math.MaxInt)
		size = len(encoded)
		return d.summer.sum(nil, encoded, exact), err
	}
	for _, likeness := range []Likeness{Equal, Equivalent} {
		x, errA := hash(a, likeness == Equal)
		y, errB := hash(b, likeness == Equal)
		if (errA == nil) == (errB == nil) && slices.Equal(x, y) {
			return likeness, size
		}
	}
	return Different, size
}
