package main

import (
	"testing"

	"github.com/syncgen/syncgen/internal/scripttest"
)

func TestScripts(t *testing.T) { scripttest.Run(t, "../../testdata/ctl", "cmd/syncctl") }
