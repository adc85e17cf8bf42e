package ctl

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
)

// parse reads a command line. It returns the command, if it got that far, even
// with an error.
func (s *session) parse(args []string) (cmd *command, operands []string, err error) {
	s.url = s.StoreURL
	if args, err = s.parseFlags(nil, args); err != nil {
		return nil, nil, err
	}
	if len(args) == 0 {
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
	cmd, args = &commands[i], args[1:]

	// Flags may come between operands, up to a "--".
	var literal []string
	if end := slices.Index(args, "--"); end >= 0 {
		args, literal = args[:end], args[end+1:]
	}
	for len(args) > 0 {
		if args, err = s.parseFlags(cmd, args); err != nil {
			return cmd, nil, err
		}
		if len(args) > 0 {
			operands, args = append(operands, args[0]), args[1:]
		}
	}
	operands = append(operands, literal...)

	switch want := len(strings.Fields(cmd.operands)); {
	case len(operands) != want && !strings.HasSuffix(cmd.operands, "...]"):
		err = fmt.Errorf("%s takes %s, not %d", cmd.name, count(want, "argument"), len(operands))
	case slices.Contains(operands, ""):
		err = errors.New("an argument is empty")
	case s.url == "":
		err = errors.New("no store given: use -store URL, or set " + StoreVariable)
	}
	return cmd, operands, err
}

func (s *session) parseFlags(cmd *command, args []string) (rest []string, err error) {
	// Defining a flag resets its variable, so what earlier calls set is put back.
	before := s.options
	set := s.flagSet(cmd)
	s.options = before
	set.SetOutput(io.Discard)
	err = set.Parse(args)
	return set.Args(), err
}

func usageHint(cmd *command) string {
	if cmd == nil {
		return "Run 'syncctl -h' for the commands."
	}
	return "Usage: syncctl [-store URL] " + cmd.synopsis()
}

const overview = `syncctl inspects, saves, restores and deletes the states that syncgen shares.

Usage: syncctl [-store URL] COMMAND [FLAGS] [ARGUMENTS]

%s
The store is a folder, or a file://, postgres://, nats:// or etcd:// URL. It
defaults to $%s. Run 'syncctl COMMAND -h' for more on a command.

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
	s.flagSet(cmd).VisitAll(func(f *flag.Flag) {
		operand, usage := flag.UnquoteUsage(f)
		s.printf("  %-11s %s\n", "-"+f.Name+" "+operand, usage)
	})
}
