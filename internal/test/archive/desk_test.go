package archive

import (
	"context"
	"log/slog"
	"reflect"
	"testing"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

func tray() *Tray {
	return &Tray{Jobs: []*Job{{Name: "file"}, {Name: "pay", Urgency: Critical}, {Name: "call", Urgency: Pressing}}}
}

func take(ctx context.Context, d *SharedDesk, tray *Tray) (taken, left int, err error) {
	return d.Take(keyed(ctx, "ann", "take"), tray, Pressing, time.Minute)
}

// writeDesk calls save once the log holds one call of [Desk.Take], and again after a snapshot.
func writeDesk(t *testing.T, store segment.Store, save func(name string)) {
	d := must(OpenDesk(t.Context(), store, "a", Desk{}, runtime.Retain(century), runtime.WithKeyLimits(century, 1000)))
	defer d.Close()
	_, _, err := take(t.Context(), d, tray())
	check(err)
	save("desk/call")
	check(d.Compact(t.Context()))
	save("desk/snapshot")
}

func TestSamplesOfADeskOpenWhole(t *testing.T) {
	for _, s := range storedSamples(t, "*/desk/*") {
		s.run(t, checkDesk)
	}
}

// checkDesk repeats the sample's call, which must do to the caller's own jobs what it did to the first caller's.
func checkDesk(t *testing.T, _ sample, store segment.Store) {
	ctx := t.Context()
	stored := must(journal.Load(ctx, must(store.Open(ctx, "a")))).Cursor.Catalog[0]
	if code := stored.Code("Take"); code.Args == "" || code.Results == "" {
		t.Errorf("the schema does not say what the call's values stand for: %+v", code)
	}
	d := must(OpenDesk(ctx, store, "a", Desk{}, silent(t, slog.LevelWarn)))
	defer d.Close()
	if got := d.State(); !reflect.DeepEqual(got.Taken, []Job{{"pay", Critical, true}}) || got.Pause.AsDuration() != time.Minute {
		t.Errorf("the state is %+v", got)
	}

	again := tray()
	file, pay, call := again.Jobs[0], again.Jobs[1], again.Jobs[2]
	taken, left, err := take(ctx, d, again)
	if taken != 1 || left != 2 || err != nil || d.Revision() != 1 {
		t.Fatalf("a repeat gave %d, %d, %v, at revision %d", taken, left, err, d.Revision())
	}
	if len(again.Jobs) != 2 || again.Jobs[0] != call || *again.Jobs[1] != (Job{Name: "raised", Urgency: Pressing}) {
		t.Errorf("the tray holds %+v", again.Jobs)
	}
	if *file != (Job{Name: "file"}) || *pay != (Job{"pay", Critical, true}) {
		t.Errorf("the jobs that have left the tray are %+v and %+v", *file, *pay)
	}
}

func TestSamplesOfADeskKeepTheirCall(t *testing.T) {
	for _, s := range storedSamples(t, "*/desk/*.log") {
		s.run(t, func(t *testing.T, _ sample, store segment.Store) {
			d := must(OpenDesk(t.Context(), store, "a", Desk{}))
			defer d.Close()
			for c, err := range d.Changes(t.Context(), 0) {
				if want := (DeskTakeUpdate{tray(), Pressing, time.Minute}); err != nil || !reflect.DeepEqual(c.Update, want) {
					t.Errorf("the first change is %+v, %v", c, err)
				}
				break
			}
		})
	}
}
