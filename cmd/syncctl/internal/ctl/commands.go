package ctl

import (
	"flag"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/cli"
)

// options are set by the flags that only syncctl has.
type options struct {
	url                    string
	salvage, keepRevisions bool
	wait                   time.Duration
	port                   int
}

// table returns the commands that syncctl shares with package admin, and its own.
func (s *session) table() *cli.Table {
	store := func(set *flag.FlagSet) {
		// Func shows no default, which might hold a password.
		set.Func("store", "the store's `URL` (default $"+StoreVariable+")", func(url string) error {
			s.url = url
			return nil
		})
	}
	return &cli.Table{
		Program: "syncctl [-store URL]", Global: []cli.Flag{store},
		Commands: slices.Concat(s.Commands(), s.looking(), s.changing()),
	}
}

// looking returns the commands that never write to the store.
func (s *session) looking() []cli.Command {
	port := func(set *flag.FlagSet) {
		set.IntVar(&s.port, "port", 0, "listen on this `PORT` (default: any free one)")
	}
	return []cli.Command{
		{
			Name: "ls", Flags: []cli.Flag{s.JSONFlag()}, Run: s.list,
			Summary: "list the names in the store",
		},
		{
			Name: "stat", Operands: "NAME", Flags: []cli.Flag{s.JSONFlag()}, Run: s.stat,
			Summary: "describe a state: its version, revision, size and schema",
		},
		s.OnLog(s.show, cli.Command{
			Name: "show", Flags: []cli.Flag{s.JSONFlag()},
			Summary: "print the state with its revision",
		}),
		{
			Name: "ui", Flags: []cli.Flag{port}, Run: s.browse,
			Summary: "serve a read-only inspector for a browser, and print its address",
			Details: "It listens on loopback only. Whoever has the address can read the whole store.",
		},
		{
			Name: "verify", Operands: "[NAME...]", Run: s.verify,
			Summary: "check states for damage; with no name, all of them",
			Details: "It checks each record's checksum, the chain of records, and that the snapshots, calls\n" +
				"and changes match their schemas. That includes any history that is retained.",
		},
		{
			Name: "export", Operands: "NAME FILE", Run: s.export,
			Flags: []cli.Flag{
				s.AtFlag(),
				cli.Bool(&s.salvage, "salvage", "if the chain of records is broken, save what comes before the break"),
			},
			Summary: "write a savepoint of a state to a new file, or - for standard output",
			Details: "Writers may go on meanwhile. The savepoint holds every write that was committed before\n" +
				"the command began, or with -at those up to a moment, and never half a transaction.",
		},
	}
}

func (s *session) changing() []cli.Command {
	wait := func(set *flag.FlagSet) {
		set.DurationVar(&s.wait, "wait", 15*time.Second, "wait this `DURATION` for the snapshot (default 15s)")
	}
	return []cli.Command{
		{
			Name: "import", Operands: "NAME FILE", Run: s.restore,
			Flags:   []cli.Flag{cli.Bool(&s.keepRevisions, "keep-revisions", "go on from the savepoint's revision: only for a move, with no write since the export")},
			Summary: "create a state from a savepoint in a file, or - for standard input",
			Details: "The name must not hold a state. The new state appears whole or not at all. Its revisions\n" +
				"jump past any that can have been issued, so that no fencing token repeats.",
		},
		s.OnLog(s.retain, cli.Command{
			Name: "retain", Operands: "DURATION",
			Summary: "set how much history is kept, such as 12h or 30d, even if that is less",
			Details: "The next compaction drops what is older. A program that opens the state with a longer\n" +
				"runtime.Retain raises it again.",
		}),
		s.OnLog(s.compact, cli.Command{
			Name: "compact", Flags: []cli.Flag{wait},
			Summary: "ask a running writer for a snapshot, and wait for it",
			Details: "A writer sees the request when it next reads the log, which is within seconds.",
		}),
		s.OnLog(s.fail, cli.Command{
			Name: "fail", Operands: "REVISION...", Flags: []cli.Flag{s.YesFlag()},
			Summary: "mark calls whose outcome is not yet recorded as failed, after asking",
			Details: "This is the way out when no process has the code to run a call, or when it hangs or\n" +
				"crashes every one that has. 'syncctl log' marks such calls.",
		}),
		{
			Name: "rm", Operands: "NAME", Flags: []cli.Flag{s.YesFlag()}, Run: s.remove,
			Summary: "delete a state, after asking",
			Details: "Processes that have it open stop with an error.",
		},
	}
}
