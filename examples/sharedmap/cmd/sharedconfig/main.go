// Sharedconfig is a shell over a map of strings that several processes share.
// Start it twice on one store, and type HELP.
//
// Usage:
//
//	sharedconfig [-store FOLDER|URL] [-name SCOPE/NAME]
//
// It also reads a script from a pipe or a file. The first line that is malformed or
// fails ends the script with status 1, since later lines may rely on it. A condition
// that does not hold is no failure: it is answered with "refused", and the script
// goes on. A line that starts with # is a comment.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/syncgen/syncgen/backends"
	"github.com/syncgen/syncgen/examples/sharedmap"
	"github.com/syncgen/syncgen/runtime"
)

// timeout bounds the opening and each command.
const timeout = 30 * time.Second

func main() {
	storeURL := flag.String("store", "sharedconfig-data", "a folder or a store's URL")
	name := flag.String("name", "examples/sharedconfig", "the map's name, as SCOPE/NAME")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "sharedconfig: commands are read from standard input, not from arguments")
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*storeURL, *name); err != nil {
		fmt.Fprintln(os.Stderr, "sharedconfig:", err)
		os.Exit(1)
	}
}

func run(storeURL, name string) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	store, err := backends.Open(ctx, storeURL)
	if err != nil {
		return err
	}
	defer store.Close()

	con := openConsole()
	config, err := sharedmap.Open[string, string](ctx, store, name,
		runtime.Manual(), // Its copy stays as it is until the user refreshes or writes.
		runtime.WithLogger(slog.New(slog.NewTextHandler(con.errs, nil))))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, config.Close()) }()
	return newShell(config, con).run()
}
