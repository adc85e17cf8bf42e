// Package gen is the generator behind the syncgen command, whose documentation
// is the manual. It is for build tools that would rather call than execute.
//
// A run has four stages, in packages under internal: load type-checks the source
// as if nothing had been generated; model reads the directives and works out how
// each type is stored; check, fingerprint, footprint and lock judge the
// code; and emit writes it. Nothing touches the disk until every package has
// passed them all.
package gen

import (
	"context"
	"errors"
	"go/scanner"
	"io"

	"github.com/syncgen/syncgen/gen/internal/load"
)

// ErrReported means that a run failed for reasons it has written to [Config.Log].
var ErrReported = errors.New("syncgen found faults")

// A Config says how to run. The zero value generates in the current folder, silently.
type Config struct {
	// Dir is the folder in which patterns are resolved.
	Dir string
	// Tags are build tags, separated by commas.
	Tags string
	// Check says to write nothing, and to fail if anything would have changed.
	Check bool
	// Reset says to forget syncgen.lock, which suits only code with no stored data.
	Reset bool
	// NoSource says to embed no source files, so that binaries trust the generated code.
	NoSource bool
	// Log, if set, receives errors, warnings and notices, one a line.
	Log io.Writer
	// Explain, if set, receives a line for each mutator: its footprint and, if it is not
	// replayable, why not.
	Explain io.Writer
}

// Run brings the generated code and syncgen.lock up to date in the packages that
// the patterns match, or with no patterns in the package in config.Dir. If it
// finds a fault in any package, it writes nothing.
func Run(ctx context.Context, config Config, patterns ...string) error {
	if len(patterns) == 0 {
		patterns = []string{"."}
	}
	r := &run{Config: config}
	pkgs, err := load.Packages(ctx, config.Dir, config.Tags, patterns)
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		for _, e := range list {
			r.report.add(e.Pos, failure, e.Msg)
		}
	} else if err != nil {
		return err
	}
	if err := r.generateAll(pkgs); err != nil {
		return err
	}
	if r.states == 0 && !r.report.failed {
		r.report.add(nowhere, warning, "found no struct marked //syncgen:state")
	}
	if config.Check && !r.report.failed {
		for _, c := range r.changes {
			r.report.add(inFile(c.path), failure, c.staleness()+"; run syncgen")
		}
	}
	r.report.print(config.Log, config.Dir)
	if r.report.failed {
		return ErrReported
	}
	return apply(r.changes)
}
