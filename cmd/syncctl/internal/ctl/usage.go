package ctl

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/internal/cli"
)

// parse reads a command line. It returns the command, if it got that far, even
// with an error.
func (s *session) parse(args []string) (cmd *command, operands []string, err error) {
	s.url = s.StoreURL
	leading := flag.NewFlagSet("syncctl", flag.ContinueOnError)
	leading.SetOutput(io.Discard)
	s.storeFlag(leading)
	if err := leading.Parse(args); err != nil {
		return nil, nil, err
	}
	if args = leading.Args(); len(args) == 0 {
		return nil, nil, errors.New("no command given")
	}
	if args[0] == "help" {
		return s.parse(append(slices.Clone(args[1:]), "-h"))
	}
	i := slices.IndexFunc(commands, func(c command) bool { return c.name == args[0] })
	if i < 0 {
		if strings.Contains(args[0], "://") { // it may hold a password
			return nil, nil, errors.New("the store's URL goes after -store")
		}
		return nil, nil, fmt.Errorf("unknown command %q", args[0])
	}
	cmd = &commands[i]
	set := s.flagSet(cmd)
	s.storeFlag(set)
	if operands, err = cli.Parse(set, args[1:], false); err != nil {
		return cmd, nil, err
	}

	switch want := len(strings.Fields(cmd.operands)); {
	case len(operands) != want && !strings.HasSuffix(cmd.operands, "...]"):
		err = fmt.Errorf("%s takes %s, not %d", cmd.name, cli.Count(want, "argument"), len(operands))
	case slices.Contains(operands, ""):
		err = errors.New("an argument is empty")
	case s.url == "":
		err = errors.New("no store given: use -store URL, or set " + StoreVariable)
	}
	return cmd, operands, err
}

func usageHint(cmd *command) string {
	if cmd == nil {
		return "Run 'syncctl -h' for the commands."
	}
	return "Usage: syncctl [-store URL] " + cli.Synopsis(cmd.name, new(options).flagSet(cmd), cmd.operands)
}

const overview = `syncctl inspects, saves, restores and deletes the states that syncgen shares.

Usage: syncctl [-store URL] COMMAND [FLAGS] [ARGUMENTS]

%s
The store is a folder, or a file://, postgres://, mysql://, nats:// or etcd:// URL.
It defaults to $%s. Run 'syncctl COMMAND -h' for more on a command.

Exit codes: %d done, %d failed, %d wrong usage, %d no such state, %d damaged data.
`

func (s *session) help(cmd *command) {
	if cmd == nil {
		var list strings.Builder
		for _, c := range commands {
			fmt.Fprintf(&list, "  %-7s %s\n", c.name, c.summary)
		}
		s.printf(overview, &list, StoreVariable, exitOK, exitFailure, exitUsage, exitNotFound, exitCorrupt)
		return
	}
	s.printf("%s\n\n%s%s.\n", usageHint(cmd), strings.ToUpper(cmd.summary[:1]), cmd.summary[1:])
	if cmd.details != "" {
		s.printf("%s\n", cmd.details)
	}
	s.printf("\n")
	set := s.flagSet(cmd)
	s.storeFlag(set)
	cli.PrintFlags(s.out, set)
}
