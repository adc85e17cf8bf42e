package simulation

import (
	"fmt"
	"runtime/debug"
	"slices"
	"testing"
)

// TestReplay measures how often two runs of a seed give the same calls, at the same
// times and with the same results. The package comment says why that is not always.
func TestReplay(t *testing.T) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector shuffles the goroutines that are ready")
	}
	seeds, same := max(*schedules/10, 20), uint64(0)
	for seed := *firstSeed; seed < *firstSeed+seeds; seed++ {
		var runs [2]string
		for i := range runs {
			t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { runs[i] = fmt.Sprint(runSeed(t, seed).history.operations) })
		}
		if runs[0] == runs[1] {
			same++
		}
	}
	t.Logf("%d of %d seeds gave the same history twice", same, seeds)
	if same < seeds*3/4 {
		t.Error("something that the seed does not decide has come into the runtime or the simulation")
	}
}
