package gen

import (
	"fmt"
	"go/token"
	"maps"
	"path/filepath"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/check"
	"github.com/syncgen/syncgen/gen/internal/emit"
	"github.com/syncgen/syncgen/gen/internal/fingerprint"
	"github.com/syncgen/syncgen/gen/internal/footprint"
	"github.com/syncgen/syncgen/gen/internal/generated"
	"github.com/syncgen/syncgen/gen/internal/load"
	"github.com/syncgen/syncgen/gen/internal/lock"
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

// generate adds a package's diagnostics and, if it has no faults, its changes.
func (r *run) generate(pkg *load.Package) error {
	m, diagnostics := model.Build(pkg)
	diagnostics = append(diagnostics, analyse(source.NewProgram(pkg.Local), m)...)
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
	r.explain(m)
	if err := r.updateLock(pkg, m); err != nil {
		return err
	}
	return r.updateOutputs(pkg, m)
}

// analyse judges the bodies of the marked functions, and notes in the model what
// each mutator does.
func analyse(program *source.Program, m *model.Package) []source.Diagnostic {
	var diagnostics []source.Diagnostic
	for _, s := range m.States {
		for _, mutator := range s.Mutators {
			diagnostics = append(diagnostics, check.Mutator(program, mutator.Func)...)
			mutator.Fingerprint = fingerprint.Of(program, mutator.Func)
			mutator.Footprint = footprint.Of(program, mutator.Func)
		}
		for _, read := range s.Reads {
			diagnostics = append(diagnostics, check.Read(program, read.Func)...)
		}
		if s.Migration != nil {
			diagnostics = append(diagnostics, check.Migration(program, s.Migration.Func)...)
		}
	}
	return diagnostics
}

func (r *run) explain(m *model.Package) {
	if r.Explain == nil {
		return
	}
	for _, s := range m.States {
		for _, mutator := range s.Mutators {
			fmt.Fprintf(r.Explain, "%s.%s.%s: %s\n", m.Types.Name(), s.Name(), mutator.Func.Name(), mutator.Footprint)
		}
	}
}

func (r *run) updateLock(pkg *load.Package, m *model.Package) error {
	path := filepath.Join(pkg.Dir, generated.Lock)
	old, err := readIfAny(path)
	if err != nil {
		return err
	}
	remembered := old
	if r.Reset {
		remembered = nil
	}
	var (
		entries []lock.Entry
		hidden  []string
	)
	for _, s := range m.States {
		s.Format = lock.Format(old, s.ID, s.StatedFormat)
		entries = append(entries, lockEntry(pkg.Fset, s))
	}
	for _, h := range m.Hidden {
		hidden = append(hidden, h.ID)
	}
	next, findings := lock.Update(path, remembered, entries, hidden...)
	for _, f := range findings {
		level := failure
		if f.Notice {
			level = notice
		}
		r.report.add(f.Pos, level, f.Message)
	}
	r.want(path, old, next)
	return nil
}

func lockEntry(fset *token.FileSet, s *model.State) lock.Entry {
	entry := lock.Entry{State: s.Schema(), Format: s.Format, GoName: s.Name(), Pos: fset.Position(s.Pos()), Members: map[string]token.Position{}}
	for _, f := range s.Type.Fields {
		entry.Members["field:"+f.Name] = fset.Position(f.Var.Pos())
	}
	for _, m := range s.Mutators {
		entry.Members["update:"+m.ID] = fset.Position(m.Func.Pos())
	}
	if s.Migration != nil {
		entry.MigratesFrom = s.Migration.From.Version
	}
	return entry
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
