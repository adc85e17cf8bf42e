package gen

import (
	"cmp"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/check"
	"github.com/syncgen/syncgen/gen/internal/fingerprint"
	"github.com/syncgen/syncgen/gen/internal/footprint"
	"github.com/syncgen/syncgen/gen/internal/model"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// analyse judges the bodies of the marked functions, and notes in the model what
// each mutator does.
func analyse(program *source.Program, m *model.Package) []source.Diagnostic {
	var diagnostics []source.Diagnostic
	for _, s := range m.States {
		var storage check.Verdict // of the code that runs as a part of any call
		var rebuilds []*types.Func
		for _, t := range s.Types {
			if t.Rebuild != nil {
				rebuilds = append(rebuilds, t.Rebuild.Origin())
				storage.Add(check.Rebuild(program, t.Rebuild.Origin()))
			}
			if c := t.Conversion; c != nil {
				storage.Add(check.Conversion(program, c.Encode))
				storage.Add(check.Conversion(program, c.Decode))
			}
		}
		diagnostics = append(diagnostics, storage.Diagnostics...)
		for _, mutator := range s.Mutators {
			verdict := check.Mutator(program, mutator.Func)
			diagnostics = append(diagnostics, verdict.Diagnostics...)
			verdict.Add(storage)
			if home := mutator.Func.Pkg(); home != m.Types {
				verdict.Add(check.Verdict{Doubt: "it is declared in package " + home.Name() + ", whose source a binary cannot verify; declare it in the state's package"})
			}
			mutator.Doubt, mutator.Pure, mutator.Imports = cmp.Or(verdict.Doubt, verdict.IndexDoubt), verdict.Doubt == "", verdict.Imports
			mutator.Fingerprint = fingerprint.Of(program, mutator.Func)
			if len(mutator.Embedded) > 0 {
				mutator.Footprint = footprint.OfPromoted(program, m.Types, mutator.Embedded, mutator.Func, rebuilds...)
			} else {
				mutator.Footprint = footprint.Of(program, mutator.Func, rebuilds...)
			}
		}
		for _, read := range s.Reads {
			diagnostics = append(diagnostics, check.Read(program, read.Func).Diagnostics...)
		}
		for _, method := range slices.Concat(s.Mutators, s.Reads) {
			noteParams(program, m.Types, method)
		}
		noteMaps(program, s)
		if s.Migration != nil {
			diagnostics = append(diagnostics, check.Migration(program, s.Migration.Func).Diagnostics...)
			s.Migration.Fingerprint = fingerprint.Of(program, s.Migration.Func)
		}
	}
	return diagnostics
}

// noteMaps decides which of a state's own maps start nil, and which mutators have them made.
func noteMaps(program *source.Program, s *model.State) {
	s.MapFillers = map[string][]string{}
	own := slices.DeleteFunc(slices.Concat(s.Mutators, s.Reads), func(m *model.Method) bool { return len(m.Embedded) > 0 })
	for field := range s.Named.Underlying().(*types.Struct).Fields() {
		if _, isMap := field.Type().Underlying().(*types.Map); !isMap || program.Role(field) != source.Stored {
			continue
		}
		name, uses := field.Name(), make([]check.MapUse, len(own))
		for i, method := range own {
			uses[i] = check.UseOfMap(program, method.Func, name)
		}
		startsNil := slices.ContainsFunc(uses, func(u check.MapUse) bool { return u.Tells })
		if startsNil {
			s.NilMaps = append(s.NilMaps, name)
		}
		canMake := startsNil && (field.Exported() || field.Pkg() == s.Named.Obj().Pkg())
		for i, method := range own {
			switch use := uses[i]; {
			case use.Fills && !startsNil:
				s.MapFillers[name] = append(s.MapFillers[name], method.Func.Name())
			case use.Fills && canMake:
				method.Fills = append(method.Fills, name)
			case use.Retriable && canMake && !readsState(method.Footprint):
				method.Retries = append(method.Retries, name)
			}
		}
	}
}

// readsState reports whether a footprint depends on the state. If so, it may not cover a
// second run of a call that finds a map made.
func readsState(f footprint.Footprint) bool {
	return slices.ContainsFunc(f.Places, func(p footprint.Place) bool {
		return slices.ContainsFunc(p.Exprs(), func(e *footprint.Expr) bool {
			return e.Contains(func(e *footprint.Expr) bool { return e.Op == footprint.Receiver })
		})
	})
}

// noteParams marks the parameters through which m may write, and decides how its
// callbacks are kept from the state's memory.
func noteParams(program *source.Program, home *types.Package, m *model.Method) {
	for i := range m.Signature.Params().Len() {
		j := slices.IndexFunc(m.Params, func(p model.Var) bool { return p.Var == m.Signature.Params().At(i) })
		if j < 0 {
			continue
		}
		switch p := &m.Params[j]; {
		case p.Mutable():
			p.Lent, p.WriteDepth, p.WritesVia = check.ParamWrites(program, home, m.Func, i)
		case slices.ContainsFunc(p.Passes, model.Var.Mutable):
			handout := check.HandoutTo(program, home, m.Func, i)
			p.GetsCopies = handout == check.OnlyState
			if handout == check.Mixed {
				m.OnCopy = "a callback may get both a part of that and other memory"
			}
		}
	}
	// A loan is settled when the read returns, which is too late for a callback and too early for an iterator.
	if lends := len(m.Loans()) > 0; lends && m.CallsBack() || m.ReturnsIterator() && (lends || m.TakesStream()) {
		m.OnCopy = cmp.Or(m.OnCopy, "its caller's code runs while it may change an argument")
	}
}

// storageOf gathers what the analyses need to know of how the states are stored.
func storageOf(m *model.Package) (storage source.Storage) {
	for _, s := range m.States {
		for _, t := range slices.Concat(s.Types, s.CallCases) {
			for _, field := range t.Omitted {
				switch field.Role {
				case model.Local:
					storage.Local = append(storage.Local, field.Var)
				case model.Derived:
					storage.Derived = append(storage.Derived, field.Var)
				}
			}
			if t.Stored != nil {
				storage.Whole = append(storage.Whole, t.Go)
			}
			if len(t.Cases) > 0 {
				cases := source.Cases{Interface: t.Go}
				for _, c := range t.Cases {
					cases.Types = append(cases.Types, c.Type.Go)
				}
				storage.Cases = append(storage.Cases, cases)
			}
		}
	}
	return storage
}
