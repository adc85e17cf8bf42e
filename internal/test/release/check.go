package release

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// patience bounds the checks of one state, so that a call that hangs fails its own test.
const patience = 2 * time.Minute

// Check tests the sample in a store against the file that says what it holds.
// Each state must open whole, take new writes, and survive a compaction.
func Check(t *testing.T, store segment.Store, wantFile string) {
	t.Helper()
	data, err := os.ReadFile(wantFile)
	must(t, err)
	var states map[string]state
	must(t, json.Unmarshal(data, &states))

	names, err := store.List(t.Context())
	must(t, err)
	if want := slices.Sorted(maps.Keys(states)); !slices.Equal(names, want) {
		t.Fatalf("the store has the states %q, want %q", names, want)
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			s := sample{store, name, states[name]}
			switch name {
			case "stall":
				s.checkStall(ctx, t)
			case "shelf":
				s.checkShelf(ctx, t)
			default:
				s.checkShop(ctx, t)
			}
		})
	}
}

// A sample is one stored state.
type sample struct {
	store segment.Store
	name  string
	want  state
}

// reported returns the revision through which the log knows the outcomes of its calls.
func (s sample) reported(ctx context.Context, t *testing.T) uint64 {
	t.Helper()
	seg, err := segment.Find(ctx, s.store, s.name)
	must(t, err)
	defer seg.Close()
	img, err := journal.LoadPatiently(ctx, seg)
	must(t, err)
	return img.Cursor.Revision
}

// A program is the code for one type of state.
type program[S any] struct {
	// open returns a new handle, and the function that writes through it.
	open func(opts ...runtime.Option) (*runtime.Synchronizer[S], func() error)
	// model makes the same writes on a plain value, and returns how many they are.
	model func(*S) uint64
	// checkKeys, if set, repeats the stored calls that have keys.
	checkKeys func()
}

// checkLife takes a stored state through reading, writing and compacting.
func checkLife[S any](ctx context.Context, t *testing.T, s sample, p program[S]) {
	t.Helper()
	// A feed yields no unreported call, and those of an old log wait for its first write.
	stored, history := s.want, s.want.through(s.reported(ctx, t))
	reader, _ := p.open(runtime.ReadOnly())
	checkValue(t, "read-only", reader, stored.Revision, stored.Value)
	checkHistory(ctx, t, "read-only", reader, history)

	writer, write := p.open(runtime.MustExist(), runtime.WithCompaction(runtime.Never()))
	model, revision, compacted := reader.State(), stored.Revision, false
	stage := 0
	checkStore := func(when string) {
		t.Helper()
		if p.checkKeys != nil {
			p.checkKeys()
		}
		fresh, _ := p.open(runtime.ReadOnly())
		for i, h := range []*runtime.Synchronizer[S]{writer, reader, fresh} {
			when := when + ", " + [...]string{"the writer", "the first reader", "a new reader"}[i]
			must(t, h.Refresh(ctx))
			checkValue(t, when, h, revision, text(model))
			// All read the history from the store alike, which is slow, so they take turns.
			if i == stage%3 && (stored.Retention > 0 || !compacted) {
				checkHistory(ctx, t, when, h, history)
			}
		}
		stage++
	}
	checkStore("before any write")

	must(t, write())
	revision += p.model(&model)
	history = stored
	checkStore("after writes")

	must(t, writer.Compact(ctx))
	compacted = true
	checkStore("after a compaction")

	must(t, writer.Close())
	writer, write = p.open(runtime.MustExist())
	must(t, write())
	revision += p.model(&model)
	checkStore("after writes by a second writer")
}

func checkValue[S any](t *testing.T, when string, h *runtime.Synchronizer[S], revision uint64, value string) {
	t.Helper()
	must(t, h.Err())
	if got := text(h.State()); got != value || h.Revision() != revision {
		t.Fatalf("%s: got revision %d with\n%s\nwant revision %d with\n%s", when, h.Revision(), got, revision, value)
	}
}

func checkHistory[S any](ctx context.Context, t *testing.T, when string, h *runtime.Synchronizer[S], want state) {
	t.Helper()
	if got := h.Stats().Retention; got != want.Retention {
		t.Errorf("%s: the retention is %v, want %v", when, got, want.Retention)
	}
	oldest, err := digestAt(ctx, h, want.Oldest)
	if err != nil || oldest != want.OldestValue {
		t.Fatalf("%s: revision %d has the digest %q (%v), want %q", when, want.Oldest, oldest, err, want.OldestValue)
	}
	changes, err := readChanges(ctx, h, want.Oldest, want.Revision)
	if err != nil {
		t.Fatalf("%s: %v", when, err)
	}
	if len(changes) != len(want.Changes) {
		t.Fatalf("%s: got the changes\n%+v\nwant\n%+v", when, changes, want.Changes)
	}
	for i, got := range changes {
		if got != want.Changes[i] {
			t.Fatalf("%s: got the change\n%+v\nwant\n%+v", when, got, want.Changes[i])
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
