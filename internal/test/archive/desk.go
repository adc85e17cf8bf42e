package archive

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
)

// Desk has what format 3 was the first to describe: a protobuf message's definition, what
// a mutator's arguments and results stand for, and what a keyed call did to its argument.
//
//syncgen:state id=desk
type Desk struct {
	Taken []Job
	Pause *durationpb.Duration
}

// An Urgency is an enum.
type Urgency int

// The urgencies.
const (
	Routine Urgency = iota
	Pressing
	Critical
)

// A Job is something to do.
type Job struct {
	Name    string
	Urgency Urgency
	Taken   bool
}

// A Tray holds a caller's jobs.
type Tray struct{ Jobs []*Job }

// Take takes the most urgent job out of a tray, and leaves the rest sorted. It replaces
// the last of those with a new one, if that is less urgent than least.
//
//syncgen:update
func (d *Desk) Take(tray *Tray, least Urgency, pause time.Duration) (taken, left int) {
	slices.SortFunc(tray.Jobs, func(a, b *Job) int { return cmp.Compare(b.Urgency, a.Urgency) })
	tray.Jobs[0].Taken = true
	d.Taken, d.Pause = append(d.Taken, *tray.Jobs[0]), durationpb.New(pause)
	tray.Jobs = tray.Jobs[1:]
	if last := &tray.Jobs[len(tray.Jobs)-1]; (*last).Urgency < least {
		*last = &Job{Name: "raised", Urgency: least}
	}
	return len(d.Taken), len(tray.Jobs)
}
