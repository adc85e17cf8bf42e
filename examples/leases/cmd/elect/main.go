// Elect is one member of a group that elects a leader. Start it three times on
// one store, then kill the leader and watch another take over.
//
// Usage:
//
//	elect [-store FOLDER|URL] [-name NAME] [-member NAME] [-lease DURATION]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/syncgen/syncgen/backends"
	"github.com/syncgen/syncgen/examples/leases"
	"github.com/syncgen/syncgen/runtime"
)

var (
	storeURL = flag.String("store", "leases-data", "a folder or a store's URL")
	name     = flag.String("name", "examples/leases", "the group's name")
	member   = flag.String("member", defaultMember(), "this member's name, which no other may have")
	lease    = flag.Duration("lease", 3*time.Second, "how long a member lasts without a heartbeat")
)

func defaultMember() string {
	host, _ := os.Hostname() // the process id alone will do on one machine
	return fmt.Sprintf("%s-%d", host, os.Getpid())
}

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "elect:", err)
		os.Exit(1)
	}
}

func run() error {
	if *member == "" || *lease < 30*time.Millisecond {
		return errors.New("-member must not be empty, and -lease must be at least 30ms")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	store, err := backends.Open(ctx, *storeURL)
	if err != nil {
		return err
	}
	defer store.Close()
	group, err := leases.OpenGroup(ctx, store, *name, leases.Group{}, runtime.Follow())
	if err != nil {
		return err
	}
	defer group.Close()

	var shown string
	for tick := time.Tick(*lease / 3); ctx.Err() == nil; {
		if err := heartbeat(ctx, group); err != nil {
			return err
		}
		if now := describe(group); now != shown {
			shown = now
			fmt.Println(time.Now().Format(time.TimeOnly), now)
		}
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}

	ctx, cancel := context.WithTimeout(context.Background(), *lease)
	defer cancel()
	return group.Leave(ctx, *member)
}

// heartbeat gives up in time for the member to notice that its lease is ending.
// Repeating a heartbeat does no harm, so an unknown outcome needs no care.
func heartbeat(ctx context.Context, group *leases.SharedGroup) error {
	ctx, cancel := context.WithTimeout(ctx, *lease/3)
	defer cancel()
	_, err := group.Heartbeat(ctx, *member, *lease)
	if ctx.Err() != nil || errors.Is(err, runtime.ErrOutcomeUnknown) {
		return nil
	}
	return err
}

func describe(group *leases.SharedGroup) string {
	now := time.Now()
	members := strings.Join(group.Members(now), ", ")
	switch term, ok := group.Leader(now); {
	case !ok:
		return fmt.Sprintf("nobody leads; members: %s", members)
	case term.Leader == *member:
		return fmt.Sprintf("I lead, with token %d; members: %s", term.Token, members)
	default:
		return fmt.Sprintf("%s leads, with token %d; members: %s", term.Leader, term.Token, members)
	}
}
