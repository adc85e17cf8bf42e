package coord_test

import (
	"testing"

	"github.com/syncgen/syncgen/internal/test/scripttest"
)

func TestScripts(t *testing.T) { scripttest.Run(t, "../testdata/coord", "cmd/syncctl") }
