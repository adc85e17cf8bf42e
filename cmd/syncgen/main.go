// Syncgen turns a Go struct into state that many processes share.
//
// Mark the struct, the methods that change it and the methods that read it:
//
//	//go:generate go tool syncgen
//
//	//syncgen:state
//	type Ledger struct{ Balances map[string]int64 }
//
//	//syncgen:update
//	func (l *Ledger) Deposit(name string, n int64) { l.Balances[name] += n }
//
//	//syncgen:read
//	func (l *Ledger) Balance(name string) int64 { return l.Balances[name] }
//
// For ledger.go, syncgen writes ledger_syncgen.go, which holds OpenLedger and the
// SharedLedger that it returns:
//
//	l, err := OpenLedger(ctx, store, "bank/main", Ledger{})
//	err = l.Deposit(ctx, "ann", 10)
//	n := l.Balance("ann")
//
// It also writes syncgen.lock, from which it can tell when a later change to the
// code would strand stored data. Commit both files, and run syncgen again after
// every change to a state or its methods.
//
// Usage:
//
//	syncgen [flags] [packages]
//
// With no packages, it works on the one in the current folder. The flags are:
//
//	-check
//		Write nothing, and fail if the output or the lock is stale.
//	-explain
//		Print what each mutator can write, which is what a call costs, and why it
//		is not replayable if it is not.
//	-nosource
//		Embed no source files. A binary then cannot notice stale output, so run
//		-check -nosource in CI.
//	-reset
//		Forget the lock. This is only for code that has stored no data yet.
//	-tags list
//		Build tags, separated by commas.
//	-version
//		Print syncgen's version.
//
// Syncgen reports every fault that it finds, as file:line:column: message, and
// then writes nothing. It exits with 1 after a fault and with 2 after bad usage.
// It must be built with a Go release no older than the go command that it finds.
//
// # Directives
//
//	//syncgen:state [id=X] [version=N]
//		On a struct. The id defaults to its name, and the version to 1.
//	//syncgen:update [id=X] [retired]
//		On a method with a pointer receiver: a mutator. The id defaults to its
//		name. A retired mutator is not offered.
//	//syncgen:read
//		On a method that does not write.
//	//syncgen:migrate
//		On a func(Old) (New, error) that leads from one version to a later one.
//	//syncgen:dropped NAME...
//		On a struct or an interface: these stored fields or cases are given up.
//	//syncgen:local
//		On a field that is not stored, but taken from each opener's initial state.
//	//syncgen:derived
//		On a field that is not stored, but rebuilt: an index or a cache.
//	//syncgen:rebuild
//		On the method that fills in its struct's derived fields.
//	//syncgen:oneof [[NAME=]TYPE...]
//		On an interface or a field: the types that it can hold, and their stored names.
//	//syncgen:encode
//	//syncgen:decode
//		On a func(T) (Stored, error) and its inverse, to store a T as a Stored.
//	//syncgen:allow REASON
//		On a statement or function: waives what syncgen would refuse there.
//
// A mutator is ordinary Go, but may run more than once, so syncgen refuses what
// cannot be undone: goroutines, channels, I/O other than logging, and writes to
// package variables. One that it proves deterministic is replayable, which makes it
// faster when processes contend.
//
// docs/types.md lists the types that can be stored, and docs/reference.md the
// names that are generated.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/syncgen/syncgen/gen"
)

func main() {
	config := gen.Config{Log: os.Stderr}
	flag.BoolVar(&config.Check, "check", false, "write nothing, and fail if the output or the lock is stale")
	flag.BoolVar(&config.Reset, "reset", false, "forget syncgen.lock; only for code that has stored no data yet")
	flag.BoolVar(&config.NoSource, "nosource", false, "embed no source files, so that binaries trust the output")
	flag.StringVar(&config.Tags, "tags", "", "comma-separated `list` of build tags")
	explain := flag.Bool("explain", false, "print what each mutator can write, and why it is not replayable")
	version := flag.Bool("version", false, "print syncgen's version")
	flag.Usage = usage
	flag.Parse()

	if *version {
		fmt.Println("syncgen", buildVersion())
		return
	}
	if *explain {
		config.Explain = os.Stdout
	}
	if err := gen.Run(context.Background(), config, flag.Args()...); err != nil {
		if !errors.Is(err, gen.ErrReported) {
			fmt.Fprintln(os.Stderr, "syncgen:", err)
		}
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprint(os.Stderr, `Syncgen turns structs marked //syncgen:state into state that processes share.

usage: syncgen [flags] [packages]

`)
	flag.PrintDefaults()
	fmt.Fprintln(os.Stderr, "\nFor the manual, run: go doc github.com/syncgen/syncgen/cmd/syncgen")
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
