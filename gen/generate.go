package gen

import (
	"fmt"
	"go/token"
	"maps"
	"path/filepath"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/emit"
	"github.com/syncgen/syncgen/gen/internal/generated"
	"github.com/syncgen/syncgen/gen/internal/load"
	"github.com/syncgen/syncgen/gen/internal/model"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// A run gathers what there is to say and to write.
type run struct {
	Config
	report  report
	changes []change
	states  int // how many were found, in the build or not
}

// generateAll describes every package before it judges any, since a state in one may
// offer a method that is marked in another.
func (r *run) generateAll(pkgs []*load.Package) error {
	models, faults := make([]*model.Package, len(pkgs)), make([][]source.Diagnostic, len(pkgs))
	offered := map[token.Pos]bool{}
	for i, pkg := range pkgs {
		models[i], faults[i] = model.Build(pkg)
		for _, s := range models[i].States {
			for _, method := range slices.Concat(s.Mutators, s.Reads) {
				offered[method.Func.Pos()] = true
			}
		}
	}
	for i, pkg := range pkgs {
		unoffered := slices.DeleteFunc(models[i].Unoffered, func(d source.Diagnostic) bool { return offered[d.Pos] })
		if err := r.generate(pkg, models[i], append(faults[i], unoffered...)); err != nil {
			return err
		}
	}
	return nil
}

// generate adds a package's diagnostics and, if it has no faults, its changes.
func (r *run) generate(pkg *load.Package, m *model.Package, diagnostics []source.Diagnostic) error {
	locked, err := readIfAny(filepath.Join(pkg.Dir, generated.Lock))
	if err != nil {
		return err
	}
	program := source.NewProgram(pkg.Local, pkg.Libraries, storageOf(m))
	diagnostics = append(diagnostics, analyse(program, m)...)
	r.states += len(m.States) + len(m.Hidden)
	sound := true
	for _, d := range diagnostics {
		level := warning
		if !d.Warning {
			level, sound = failure, false
		}
		r.report.add(pkg.Fset.Position(d.Pos), level, d.Message)
	}
	if !sound {
		return nil
	}
	if err := r.identifyCode(program, pkg, m); err != nil {
		return err
	}
	r.explain(m)
	r.updateLock(pkg, m, locked)
	return r.updateOutputs(pkg, m)
}

func (r *run) explain(m *model.Package) {
	if r.Explain == nil {
		return
	}
	for _, s := range m.States {
		for _, mutator := range s.Mutators {
			line := fmt.Sprintf("%s.%s.%s: %s", m.Types.Name(), s.Name(), mutator.Func.Name(), mutator.Footprint)
			if mutator.Doubt != "" {
				line += "; not replayable: " + mutator.Doubt
			}
			fmt.Fprintln(r.Explain, line)
		}
		for _, read := range s.Reads {
			if read.OnCopy != "" {
				fmt.Fprintf(r.Explain, "%s.%s.%s: copies the whole state, since %s\n", m.Types.Name(), s.Name(), read.Func.Name(), read.OnCopy)
			}
		}
	}
}

// updateOutputs asks for the package's outputs, and for the removal of those that
// belong to no state, whether in the build or hidden from it.
func (r *run) updateOutputs(pkg *load.Package, m *model.Package) error {
	files, err := emit.Files(m)
	if err != nil {
		return err
	}
	for _, path := range pkg.Outputs {
		hidden := slices.ContainsFunc(m.Hidden, func(h model.Hidden) bool { return generated.Path(h.Source) == path })
		if files[path] == nil && !hidden {
			files[path] = nil
		}
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		switch old, err := readIfAny(path); {
		case err != nil:
			return err
		case old != nil && !generated.Is(path, old):
			r.report.add(inFile(path), failure, "syncgen did not write this file, and will not overwrite it; rename or delete it")
		default:
			r.want(path, old, files[path])
		}
	}
	return nil
}
