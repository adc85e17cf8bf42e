package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/examples/sharedmap"
)

type shell struct {
	config *sharedmap.SharedMap[string, string]
	console
	answer *bufio.Writer // keeps the first error in writing to the console's out
}

func newShell(config *sharedmap.SharedMap[string, string], con console) shell {
	return shell{config, con, bufio.NewWriter(con.out)}
}

type command struct {
	name, params     string
	minArgs, maxArgs int
	help             string
	run              func(sh shell, ctx context.Context, args []string) error
}

func (c command) usage() string { return strings.TrimSpace(c.name + " " + c.params) }

func commands() []command {
	return []command{
		{"GET_ALL", "", 0, 0, "print all entries of the local copy, sorted", shell.getAll},
		{"GET", "key", 1, 1, "print a value from the local copy", shell.get},
		{"PUT", "key, value", 2, 2, "set a value", shell.put},
		{"PUT_IF_ABSENT", "key, value", 2, 2, "set a value unless the key has one", shell.putIfAbsent},
		{"REMOVE", "key[, current]", 1, 2, "remove a key; with current, only if that is its value", shell.remove},
		{"REPLACE", "key, new[, current]", 2, 3, "change a key that is set; with current, only if that is its value", shell.replace},
		{"CLEAR", "", 0, 0, "remove all entries", shell.clear},
		{"REFRESH", "", 0, 0, "bring the local copy up to date", shell.refresh},
		{"HELP", "", 0, 0, "print this list", shell.help},
		{"QUIT", "", 0, 0, "leave", func(shell, context.Context, []string) error { return errQuit }},
	}
}

var errQuit = errors.New("quit")

// run executes commands until QUIT or the end of input. A person can correct a line
// that fails, but a script must not go on without it.
func (sh shell) run() error {
	if sh.interactive {
		fmt.Fprintln(sh.errs, "Type HELP for the commands.")
	}
	for n := 1; ; n++ {
		line, err := sh.readLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		err = sh.execute(line)
		if lost := sh.answer.Flush(); lost != nil {
			return fmt.Errorf("line %d was run, but its answer is lost: %w", n, lost)
		}
		switch {
		case err == nil:
		case errors.Is(err, errQuit):
			return nil
		case sh.interactive:
			fmt.Fprintln(sh.errs, err)
		default:
			return fmt.Errorf("line %d: %w", n, err)
		}
	}
}

func (sh shell) execute(line string) error {
	name, args, err := parse(line)
	if name == "" {
		return err
	}
	all := commands()
	i := slices.IndexFunc(all, func(c command) bool { return c.name == name })
	if i < 0 {
		return fmt.Errorf("unknown command %s; for the usage, type HELP", show(name))
	}
	c := all[i]
	switch {
	case err != nil:
	case len(args) < c.minArgs:
		err = errors.New("too few arguments")
	case len(args) > c.maxArgs:
		err = errors.New("too many arguments (quote a value that holds a comma)")
	default:
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		return c.run(sh, ctx, args)
	}
	return fmt.Errorf("%w; usage: %s", err, c.usage())
}

// say prints a line, with each %s replaced by one of the texts, made safe to show.
func (sh shell) say(format string, texts ...string) {
	for _, text := range texts {
		before, after, _ := strings.Cut(format, "%s")
		fmt.Fprint(sh.answer, before, show(text))
		format = after
	}
	fmt.Fprintln(sh.answer, format)
}

func (sh shell) getAll(context.Context, []string) error {
	all := sh.config.All()
	if len(all) == 0 {
		sh.say("(empty)")
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		sh.say("%s = %s", key, all[key])
	}
	return nil
}

func (sh shell) get(_ context.Context, args []string) error {
	if value, ok := sh.config.Get(args[0]); ok {
		sh.say("%s", value)
	} else {
		sh.say("(not set)")
	}
	return nil
}

func (sh shell) put(ctx context.Context, args []string) error {
	old, existed, err := sh.config.Put(ctx, args[0], args[1])
	switch {
	case err != nil:
	case existed:
		sh.say("ok (was %s)", old)
	default:
		sh.say("ok")
	}
	return err
}

func (sh shell) putIfAbsent(ctx context.Context, args []string) error {
	old, existed, err := sh.config.PutIfAbsent(ctx, args[0], args[1])
	switch {
	case err != nil:
	case existed:
		sh.say("refused: %s is already %s", args[0], old)
	default:
		sh.say("ok")
	}
	return err
}

func (sh shell) remove(ctx context.Context, args []string) error {
	if len(args) == 2 {
		done, err := sh.config.RemoveIfEqual(ctx, args[0], args[1])
		return sh.ifEqual(args[0], args[1], done, err)
	}
	old, existed, err := sh.config.Remove(ctx, args[0])
	return sh.ifSet(args[0], old, existed, err)
}

func (sh shell) replace(ctx context.Context, args []string) error {
	if len(args) == 3 {
		done, err := sh.config.ReplaceIfEqual(ctx, args[0], args[1], args[2])
		return sh.ifEqual(args[0], args[2], done, err)
	}
	old, existed, err := sh.config.Replace(ctx, args[0], args[1])
	return sh.ifSet(args[0], old, existed, err)
}

// ifSet reports a change that needed key to be set.
func (sh shell) ifSet(key, old string, existed bool, err error) error {
	switch {
	case err != nil:
	case existed:
		sh.say("ok (was %s)", old)
	default:
		sh.say("refused: %s is not set", key)
	}
	return err
}

// ifEqual reports a change that needed key to have a certain value.
func (sh shell) ifEqual(key, current string, done bool, err error) error {
	switch {
	case err != nil:
	case done:
		sh.say("ok")
	default:
		sh.say("refused: %s is not %s", key, current)
	}
	return err
}

func (sh shell) clear(ctx context.Context, _ []string) error {
	n, err := sh.config.Clear(ctx)
	if err == nil {
		fmt.Fprintf(sh.answer, "ok (%d removed)\n", n)
	}
	return err
}

func (sh shell) refresh(ctx context.Context, _ []string) error {
	err := sh.config.Refresh(ctx)
	if err == nil {
		sh.say("ok")
	}
	return err
}

func (sh shell) help(context.Context, []string) error {
	for _, c := range commands() {
		fmt.Fprintf(sh.answer, "%-28s %s\n", c.usage(), c.help)
	}
	sh.say("Commands take any letter case. Quote a value that holds a comma: PUT hosts, \"a, b\"")
	return nil
}
