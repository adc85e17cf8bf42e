package ctl

import (
	"context"
	"flag"
	"time"

	"github.com/syncgen/syncgen/internal/timeline"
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

const momentDetails = "A moment is " + timeline.MomentHelp + "."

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
		name: "log", operands: "NAME", flags: []string{"f", "json", "since"}, run: (*session).log,
		summary: "print the updates that the log has kept",
		details: "Each line has an update's revision, its writer's time, its arguments and its actor.\n" + momentDetails,
	},
	{
		name: "show", operands: "NAME", flags: []string{"json"}, run: (*session).show,
		summary: "print the latest snapshot, and how many updates follow it",
		details: "Applying those updates would take the program's own code; 'syncctl log' prints them.",
	},
	{
		name: "verify", operands: "[NAME...]", run: (*session).verify,
		summary: "check states for damage; with no name, all of them",
		details: "It checks each record's checksum, the chain of records, and that the snapshots\n" +
			"and updates match their schemas. That includes any history that is retained.",
	},
	{
		name: "export", operands: "NAME FILE", flags: []string{"at", "salvage"}, run: (*session).export,
		summary: "write a savepoint of a state to a new file, or - for standard output",
		details: "Writers may go on meanwhile. The savepoint holds every update that was\n" +
			"committed before the command began, or with -at those up to a moment.\n" + momentDetails,
	},
	{
		name: "import", operands: "NAME FILE", run: (*session).restore,
		summary: "create a state from a savepoint in a file, or - for standard input",
		details: "The name must not hold a state. The new state appears whole or not at all.",
	},
	{
		name: "compact", operands: "NAME", flags: []string{"wait"}, run: (*session).compact,
		summary: "ask a running writer for a snapshot, and wait for it",
		details: "A writer sees the request when it next reads the log: at once if it follows.",
	},
	{
		name: "fail", operands: "NAME REVISION", flags: []string{"y"}, run: (*session).fail,
		summary: "mark a call whose outcome is not yet recorded as failed, after asking",
		details: "This is the way out when a call hangs or crashes every process that reads it.\n" +
			"'syncctl log' marks such calls.",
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
	at, since                  timeline.Moment
	wait                       time.Duration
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
		case "at":
			set.Var(&o.at, name, "save the state as it was at this `MOMENT`")
		case "since":
			set.Var(&o.since, name, "start after this `MOMENT`")
		case "wait":
			set.DurationVar(&o.wait, name, 15*time.Second, "wait this `DURATION` for the snapshot (default 15s)")
		case "y":
			set.BoolVar(&o.yes, name, false, "do not ask")
		}
	}
	return set
}
