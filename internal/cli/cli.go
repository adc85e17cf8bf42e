// Package cli holds what the command lines of syncctl and package admin have in common.
package cli

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"strings"
)

// Parse sets the flags among args, wherever they stand before a "--", and returns the
// rest. A negative number is not a flag. Nor is any unknown one after the first
// operand, if lenient is set.
func Parse(set *flag.FlagSet, args []string, lenient bool) (operands []string, err error) {
	set.SetOutput(io.Discard)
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

// Synopsis returns a command with its flags and operands, such as "log [-f] NAME".
func Synopsis(name string, set *flag.FlagSet, operands string) string {
	words := []string{name}
	set.VisitAll(func(f *flag.Flag) { words = append(words, "["+flagUsage(f)+"]") })
	return strings.TrimSpace(strings.Join(append(words, operands), " "))
}

func flagUsage(f *flag.Flag) string {
	operand, _ := flag.UnquoteUsage(f)
	return strings.TrimSpace("-" + f.Name + " " + operand)
}

// PrintFlags prints a line for each flag.
func PrintFlags(w io.Writer, set *flag.FlagSet) {
	set.VisitAll(func(f *flag.Flag) {
		_, usage := flag.UnquoteUsage(f)
		fmt.Fprintf(w, "  %-12s %s\n", flagUsage(f), usage)
	})
}

// Confirm asks a question, and takes anything but a clear yes for no.
func Confirm(ctx context.Context, in io.Reader, out io.Writer, question string) bool {
	fmt.Fprint(out, question, " [y/N] ")
	answer, err := Interruptible(ctx, func() (string, error) { return bufio.NewReader(in).ReadString('\n') })
	if err != nil {
		fmt.Fprintln(out) // no line break was typed
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

// Interruptible returns read's result, or gives up on it when ctx ends. Nothing
// else can cut short a read of standard input.
func Interruptible[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}
