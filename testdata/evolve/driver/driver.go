// This file is compiled into each binary that a script builds, so that scripts
// can call any state's methods from the command line:
//
//	v1 [-name NAME] [-migrate] STEP...
//
// A step is a call with JSON arguments, such as `Add(1)` or `State()`, or else
// `run PROGRAM ARG...`, which runs another process while the handle stays open.
// Results are printed as JSON and errors by kind, a line for each. After a failed
// step the rest still run, and the exit code is 1.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"

	"github.com/syncgen/syncgen/backends/file"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

var exitCode int

// call runs a function on the store, and exits.
func call(f func(context.Context, segment.Store) error) {
	store, err := file.Open("data")
	if err == nil {
		err = errors.Join(f(context.Background(), store), store.Close())
	}
	report(err)
	os.Exit(exitCode)
}

// drive opens a state, runs the steps, and exits.
func drive[S any, H io.Closer](open func(context.Context, segment.Store, string, S, ...runtime.Option) (H, error)) {
	name, migrate := flag.String("name", "state", ""), flag.Bool("migrate", false, "")
	flag.Parse()
	var opts []runtime.Option
	if *migrate {
		opts = append(opts, runtime.Migrate())
	}
	call(func(ctx context.Context, store segment.Store) error {
		handle, err := open(ctx, store, *name, *new(S), opts...)
		if err != nil {
			return err
		}
		for _, step := range flag.Args() {
			report(runStep(ctx, reflect.ValueOf(handle), step))
		}
		return handle.Close()
	})
}

func runStep(ctx context.Context, handle reflect.Value, step string) error {
	if words := strings.Fields(step); words[0] == "run" {
		cmd := exec.Command(words[1], words[2:]...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		return cmd.Run()
	}
	name, list, _ := strings.Cut(strings.TrimSuffix(step, ")"), "(")
	method := handle.MethodByName(name)
	if !method.IsValid() {
		return errors.New("no method " + name)
	}
	var in []reflect.Value
	var targets []any
	for param := range method.Type().Ins() {
		if param == reflect.TypeFor[context.Context]() {
			in = append(in, reflect.ValueOf(ctx))
			continue
		}
		p := reflect.New(param)
		in, targets = append(in, p.Elem()), append(targets, p.Interface())
	}
	if err := json.Unmarshal([]byte("["+list+"]"), &targets); err != nil {
		return err
	}

	out := method.Call(in)
	if last := out[len(out)-1]; last.Type() == reflect.TypeFor[error]() {
		if !last.IsNil() {
			return last.Interface().(error)
		}
		out = out[:len(out)-1]
	}
	for _, result := range out {
		if err := json.NewEncoder(os.Stdout).Encode(result.Interface()); err != nil {
			return err
		}
	}
	return nil
}

// report prints an error's kind to standard output, and its text to standard error.
func report(err error) {
	if err == nil {
		return
	}
	kind := "error"
	switch {
	case errors.Is(err, runtime.ErrIncompatible):
		kind = "ErrIncompatible"
	case errors.Is(err, runtime.ErrNewerSchema):
		kind = "ErrNewerSchema"
	case errors.Is(err, runtime.ErrDiverged):
		kind = "ErrDiverged"
	}
	fmt.Println(kind)
	fmt.Fprintln(os.Stderr, err)
	exitCode = 1
}
