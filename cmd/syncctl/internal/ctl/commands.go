package ctl

import (
	"context"
	"flag"
)

type command struct {
	name string
	// operands are required, one word each, unless they end in "...]".
	operands string
	flags    []string
	summary  string
	details  string
	run      func(s *session, ctx context.Context, operands []string) error
}

var commands = []command{
	{
		name: "ls", flags: []string{"json"}, run: (*session).list,
		summary: "list the names in the store",
	},
	{
		name: "stat", operands: "NAME", flags: []string{"json"}, run: (*session).stat,
		summary: "describe a state: its version, revision, size and schema",
	},
	{
		name: "log", operands: "NAME", flags: []string{"f", "json"}, run: (*session).log,
		summary: "print the updates since the latest snapshot",
		details: "Each line has an update's revision, its writer's time and its arguments.",
	},
	{
		name: "show", operands: "NAME", flags: []string{"json"}, run: (*session).show,
		summary: "print the latest snapshot, and how many updates follow it",
		details: "Applying those updates would take the program's own code; 'syncctl log' prints them.",
	},
	{
		name: "verify", operands: "[NAME...]", run: (*session).verify,
		summary: "check states for damage; with no name, all of them",
		details: "It checks each record's checksum, the chain of records since the latest\n" +
			"snapshot, and that the snapshot and those updates match their schemas.",
	},
	{
		name: "export", operands: "NAME FILE", flags: []string{"salvage"}, run: (*session).export,
		summary: "write a savepoint of a state to a new file, or - for standard output",
		details: "Writers may go on meanwhile. The savepoint holds every update that was\n" +
			"committed before the command began.",
	},
	{
		name: "import", operands: "NAME FILE", run: (*session).restore,
		summary: "create a state from a savepoint in a file, or - for standard input",
		details: "The name must not hold a state. The new state appears whole or not at all.",
	},
	{
		name: "rm", operands: "NAME", flags: []string{"y"}, run: (*session).remove,
		summary: "delete a state, after asking",
		details: "Processes that have it open stop with an error.",
	},
}

type options struct {
	url                        string
	json, follow, yes, salvage bool
}

// storeFlag adds -store, which may stand before the command too.
func (o *options) storeFlag(set *flag.FlagSet) {
	// Func shows no default, which might hold a password.
	set.Func("store", "the store's `URL` (default $"+StoreVariable+")", func(url string) error {
		o.url = url
		return nil
	})
}

// flagSet returns the command's own flags.
func (o *options) flagSet(cmd *command) *flag.FlagSet {
	set := flag.NewFlagSet("syncctl", flag.ContinueOnError)
	for _, name := range cmd.flags {
		switch name {
		case "json":
			set.BoolVar(&o.json, name, false, "print JSON, one value a line")
		case "f":
			set.BoolVar(&o.follow, name, false, "go on printing updates as they commit")
		case "salvage":
			set.BoolVar(&o.salvage, name, false, "if the chain of records is broken, save what comes before the break")
		case "y":
			set.BoolVar(&o.yes, name, false, "do not ask")
		}
	}
	return set
}
