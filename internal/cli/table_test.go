package cli

import (
	"flag"
	"fmt"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for line, want := range map[string]string{
		"a -y b":        "[a b] true",
		"-at -10m - -7": "[- -7] false",
		"--at=3 a":      "[a] false",
		"a -- -y --":    "[a -y --] false",
		"a -x":          "[a -x] false",
		"-x a":          "flag provided but not defined: -x",
		"a -at":         "flag needs an argument: -at",
		"-h":            flag.ErrHelp.Error(),
	} {
		set := flagSet()
		yes := set.Bool("y", false, "")
		set.String("at", "", "")
		operands, err := parseFlags(set, strings.Fields(line), true)
		got := fmt.Sprint(operands, *yes)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}
