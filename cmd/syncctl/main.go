// Syncctl inspects, saves, restores and deletes the states that syncgen shares.
// It needs none of their Go types.
//
// Usage:
//
//	syncctl [-store URL] COMMAND [FLAGS] [ARGUMENTS]
//
// The commands are:
//
//	get [-at MOMENT] [-json] NAME [PATH]       print the state, or a part of it
//	diff [-json] NAME FROM [TO] [PATH]         print what changed between two moments
//	log [-changes] [-f] [-json] [-since MOMENT] NAME [PATH]
//	                                           print the calls that the log has kept
//	blame [-json] [-since MOMENT] NAME PATH    print who changed a part
//	ls [-json]                                 list the names in the store
//	stat [-json] NAME                          describe a state
//	show [-json] NAME                          print the state with its revision
//	ui [-port PORT]                            serve a read-only inspector for a browser
//	verify [NAME...]                           check states for damage
//	export [-at MOMENT] [-salvage] NAME FILE   write a savepoint
//	import [-keep-revisions] NAME FILE         create a state from a savepoint
//	retain NAME DURATION                       set how much history is kept
//	compact [-wait DURATION] NAME              ask a running writer for a snapshot
//	fail [-y] NAME REVISION...                 mark unreported calls as failed
//	rm [-y] NAME                               delete a state, after asking
//
// A moment is a revision, a time, or a time ago such as -10m. A path looks like
// Jobs[3].Owner.
//
// The store is a folder, or a file://, postgres://, mysql://, nats:// or etcd:// URL.
// It defaults to $SYNCCTL_STORE.
//
// The exit code is 0 on success, 2 for wrong usage, 3 if there is no such state,
// 4 for damaged data, and 1 for any other failure.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	"github.com/syncgen/syncgen/backends"
	"github.com/syncgen/syncgen/cmd/syncctl/internal/ctl"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(ctl.Run(ctx, ctl.Env{
		Stdin:            os.Stdin,
		Stdout:           os.Stdout,
		Stderr:           os.Stderr,
		StdoutIsTerminal: term.IsTerminal(int(os.Stdout.Fd())),
		StderrIsTerminal: term.IsTerminal(int(os.Stderr.Fd())),
		StoreURL:         os.Getenv(ctl.StoreVariable),
		OpenStore:        backends.Open,
	}, os.Args[1:]))
}
