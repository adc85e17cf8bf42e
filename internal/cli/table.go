package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A Command is one entry of a [Table].
type Command struct {
	Name string
	// Operands are one word each. Those in brackets may be left out, and "..." repeats.
	Operands string
	Flags    []Flag
	// Summary is a phrase for the list of commands, and Details are sentences for its own help.
	Summary, Details string
	// Verbatim takes unknown flags after the first operand for operands.
	Verbatim bool
	Run      func(ctx context.Context, operands []string) error
}

// A Flag adds itself to a set.
type Flag func(*flag.FlagSet)

// Bool returns a flag that sets *p.
func Bool(p *bool, name, usage string) Flag {
	return func(set *flag.FlagSet) { set.BoolVar(p, name, false, usage) }
}

// Var returns a flag that sets v.
func Var(v flag.Value, name, usage string) Flag {
	return func(set *flag.FlagSet) { set.Var(v, name, usage) }
}

// A Table is all the commands of a program.
type Table struct {
	// Program is what comes before a command in a line of usage.
	Program string
	// Global flags go with every command, and may stand before it too.
	Global   []Flag
	Commands []Command
}

// ErrNoCommand means that a command line is empty.
var ErrNoCommand = errors.New("no command given")

// Parse reads a command line and sets its flags. It returns the command, if it got that
// far, even with an error. That is [flag.ErrHelp] if help was asked for.
func (t *Table) Parse(args []string) (cmd *Command, operands []string, err error) {
	leading := flagSet(t.Global)
	if err := leading.Parse(args); err != nil {
		return nil, nil, err
	}
	args = leading.Args()
	switch {
	case len(args) == 0:
		return nil, nil, ErrNoCommand
	case args[0] == "help":
		return t.Parse(append(slices.Clone(args[1:]), "-h"))
	}
	cmd, err = t.find(args[0])
	if err != nil {
		return nil, nil, err
	}
	operands, err = parseFlags(flagSet(cmd.Flags, t.Global), args[1:], cmd.Verbatim)
	if err != nil {
		return cmd, nil, err
	}
	words := strings.Fields(cmd.Operands)
	switch {
	case len(operands) < len(words)-strings.Count(cmd.Operands, "["):
		return cmd, nil, fmt.Errorf("%s needs %s", cmd.Name, strings.TrimSuffix(words[len(operands)], "..."))
	case len(operands) > len(words) && !strings.Contains(cmd.Operands, "..."):
		return cmd, nil, fmt.Errorf("%s cannot take %s", cmd.Name, Count(len(operands), "argument"))
	}
	return cmd, operands, nil
}

func (t *Table) find(name string) (*Command, error) {
	var names []string
	for i, c := range t.Commands {
		if c.Name == name {
			return &t.Commands[i], nil
		}
		names = append(names, c.Name)
	}
	if strings.Contains(name, "://") { // It may hold a password.
		return nil, errors.New("a URL is not a command; a store's goes after -store")
	}
	return nil, fmt.Errorf("unknown command %q; use one of: %s", name, strings.Join(names, ", "))
}

func flagSet(lists ...[]Flag) *flag.FlagSet {
	set := flag.NewFlagSet("", flag.ContinueOnError)
	set.SetOutput(io.Discard)
	for _, add := range slices.Concat(lists...) {
		add(set)
	}
	return set
}

// parseFlags sets the flags among args, wherever they stand before a "--", and returns the
// rest. A negative number is not a flag. Nor is any unknown one after the first
// operand, if lenient is set.
func parseFlags(set *flag.FlagSet, args []string, lenient bool) (operands []string, err error) {
	for len(args) > 0 && args[0] != "--" {
		name, _, hasValue := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
		known, n := set.Lookup(name), 1
		switch {
		case !strings.HasPrefix(args[0], "-") || name == "" || strings.IndexAny(name, "0123456789") == 0,
			known == nil && lenient && len(operands) > 0:
			operands, args = append(operands, args[0]), args[1:]
			continue
		case known != nil && !hasValue && !isBool(known):
			n = min(2, len(args))
		}
		if err := set.Parse(args[:n]); err != nil {
			return nil, err
		}
		args = args[n:]
	}
	return append(operands, args[min(1, len(args)):]...), nil
}

func isBool(f *flag.Flag) bool {
	b, ok := f.Value.(interface{ IsBoolFlag() bool })
	return ok && b.IsBoolFlag()
}

// Optional returns the operand at an index, or "".
func Optional(operands []string, i int) string {
	if i < len(operands) {
		return operands[i]
	}
	return ""
}
