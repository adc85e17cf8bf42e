package shapes

import (
	"testing"

	"github.com/syncgen/syncgen/statetest"
)

func TestStatetestMakesEveryKind(t *testing.T) {
	statetest.Check(t, openEverything, everything{}, statetest.Runs(8))
	statetest.Check(t, openDirected, &directed{}, statetest.Runs(8))
}
