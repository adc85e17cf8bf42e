package file

import (
	"testing"
	"testing/synctest"
	"time"
)

// The clock here is synctest's, so the times are exact.
func TestPolling(t *testing.T) {
	t.Parallel()
	for idle, within := range map[time.Duration]time.Duration{time.Millisecond: time.Millisecond, time.Minute: maxPoll} {
		synctest.Test(t, func(t *testing.T) {
			d := newDisk(0)
			_, writer := d.open(t)
			p, follower := d.open(t)
			polls, start := 0, time.Now()
			p.fault = func(op string) error {
				if op == "linked" {
					if polls++; time.Since(start) >= idle {
						fill(t, writer, 1)
					}
				}
				return nil
			}
			check(t, follower.Wait(t.Context(), 0))
			if late := time.Since(start) - idle; late > within || polls > 30+int(idle/maxPoll) {
				t.Errorf("after %v idle, Wait was %v late and had polled %d times", idle, late, polls)
			}
		})
	}
}
