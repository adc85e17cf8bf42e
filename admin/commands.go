package admin

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/timeline"
)

type command struct {
	name string
	// operands are one word each. Those in brackets may be left out, and "..." repeats.
	operands string
	flags    []string
	summary  string
	// needsLog has the handle catch up first.
	needsLog bool
	run      func(s *session, ctx context.Context, operands []string) error
}

var commands = []command{
	{"get", "[PATH]", []string{"at", "json"}, "print the state, or a part of it", true, (*session).get},
	{"methods", "", []string{"json"}, "list the mutators and reads", false, (*session).methods},
	{"call", "METHOD [ARG...]", []string{"json"}, "run one, and print its results", true, (*session).call},
	{"log", "", []string{"f", "json", "since"}, "print the updates that the log has kept", true, (*session).log},
	{"diff", "FROM [TO]", []string{"json"}, "print what changed between two moments", true, (*session).diff},
	{"edit", "[PATH]", []string{"y"}, "change the state, or a part, in $EDITOR", true, (*session).edit},
	{"restore", "", []string{"at", "y"}, "bring back an earlier state, as a new revision", true, (*session).restore},
	{"compact", "", nil, "write a snapshot", true, (*session).compact},
	{"stats", "", []string{"json"}, "print the handle's figures", false, (*session).stats},
}

type options struct {
	json, follow, yes bool
	at, since         timeline.Moment
}

func (o *options) flagSet(cmd *command) *flag.FlagSet {
	set := flag.NewFlagSet(cmd.name, flag.ContinueOnError)
	for _, name := range cmd.flags {
		switch name {
		case "json":
			set.BoolVar(&o.json, name, false, "print JSON, one value a line")
		case "f":
			set.BoolVar(&o.follow, name, false, "go on printing updates as they commit")
		case "y":
			set.BoolVar(&o.yes, name, false, "do not ask")
		case "at":
			set.Var(&o.at, name, "take the state as it was at this `MOMENT`")
		case "since":
			set.Var(&o.since, name, "start after this `MOMENT`")
		}
	}
	return set
}

// parse reads a command line. With [flag.ErrHelp] it returns the command, if there is one.
func (o *options) parse(args []string) (cmd *command, operands []string, err error) {
	if len(args) > 1 && args[0] == "help" {
		args = []string{args[1], "-h"}
	}
	if len(args) == 0 || slices.Contains([]string{"help", "-h", "-help", "--help"}, args[0]) {
		return nil, nil, flag.ErrHelp
	}
	var names []string
	for i, c := range commands {
		if names = append(names, c.name); c.name == args[0] {
			cmd = &commands[i]
		}
	}
	if cmd == nil {
		return nil, nil, fmt.Errorf("unknown command %q; use one of: %s", args[0], strings.Join(names, ", "))
	}

	repeats, most := strings.Contains(cmd.operands, "..."), len(strings.Fields(cmd.operands))
	operands, err = cli.Parse(o.flagSet(cmd), args[1:], repeats)
	if err == nil && (len(operands) < most-strings.Count(cmd.operands, "[") || len(operands) > most && !repeats) {
		err = fmt.Errorf("%s cannot take %s", cmd.name, cli.Count(len(operands), "argument"))
	}
	if err != nil {
		return cmd, nil, fmt.Errorf("%w; usage: %s", err, cmd.synopsis())
	}
	return cmd, operands, nil
}

func (c *command) synopsis() string {
	text := cli.Synopsis(c.name, new(options).flagSet(c), c.operands)
	if c.name == "restore" { // the one flag that is required
		text = strings.Replace(text, "[-at MOMENT]", "-at MOMENT", 1)
	}
	return text
}

func (s *session) help(cmd *command) {
	if cmd != nil {
		s.printf("%s: %s\n", cmd.synopsis(), cmd.summary)
		cli.PrintFlags(s.out, new(options).flagSet(cmd))
	} else {
		for _, c := range commands {
			s.printf("%-33s %s\n", c.synopsis(), c.summary)
		}
	}
	s.printf("\nA moment is %s.\nA path looks like Jobs[3].Owner. An argument is JSON, but a string needs no quotes.\n", timeline.MomentHelp)
}

// optional returns the operand at an index, or "".
func optional(operands []string, i int) string {
	if i < len(operands) {
		return operands[i]
	}
	return ""
}
