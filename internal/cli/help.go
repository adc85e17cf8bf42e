package cli

import (
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/syncgen/syncgen/internal/timeline"
)

// Usage returns how a command is written, such as "syncctl log [-f] NAME".
func (t *Table) Usage(cmd *Command) string {
	return strings.TrimSpace(t.Program + " " + cmd.synopsis())
}

func (c *Command) synopsis() string {
	words := []string{c.Name}
	flagSet(c.Flags).VisitAll(func(f *flag.Flag) { words = append(words, "["+flagUsage(f)+"]") })
	return strings.TrimSpace(strings.Join(append(words, c.Operands), " "))
}

func flagUsage(f *flag.Flag) string {
	operand, _ := flag.UnquoteUsage(f)
	return strings.TrimSpace("-" + f.Name + " " + operand)
}

// terms explains the words that stand for operands.
var terms = []struct{ word, meaning string }{
	{"MOMENT", "A MOMENT is " + timeline.MomentHelp + "."},
	{"PATH", `A PATH looks like Jobs[3].Owner, Limits.eu or Hosts["example.com"].`},
	{"VALUE", "A VALUE is JSON, but a string needs no quotes."},
}

// PrintHelp describes a command or, if that is nil, lists them all.
func (t *Table) PrintHelp(w io.Writer, cmd *Command) {
	var text strings.Builder
	if cmd == nil {
		for _, c := range t.Commands {
			fmt.Fprintf(&text, "  %s\n        %s\n", c.synopsis(), c.Summary)
		}
	} else {
		fmt.Fprintf(&text, "Usage: %s\n\n%s%s.\n", t.Usage(cmd), strings.ToUpper(cmd.Summary[:1]), cmd.Summary[1:])
		if cmd.Details != "" {
			fmt.Fprintln(&text, cmd.Details)
		}
		fmt.Fprintln(&text)
		flagSet(cmd.Flags, t.Global).VisitAll(func(f *flag.Flag) {
			_, usage := flag.UnquoteUsage(f)
			fmt.Fprintf(&text, "  %-16s %s\n", flagUsage(f), usage)
		})
	}
	fmt.Fprintln(w, strings.TrimRight(text.String(), "\n")+"\n")
	for _, term := range terms {
		if strings.Contains(text.String(), term.word) {
			fmt.Fprintln(w, term.meaning)
		}
	}
}
