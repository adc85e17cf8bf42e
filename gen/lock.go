package gen

import (
	"go/constant"
	"go/token"
	"path/filepath"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/generated"
	"github.com/syncgen/syncgen/gen/internal/load"
	"github.com/syncgen/syncgen/gen/internal/lock"
	"github.com/syncgen/syncgen/gen/internal/model"
	"github.com/syncgen/syncgen/internal/schema"
)

// updateLock checks the states against the lock as it was, and asks for the next one.
func (r *run) updateLock(pkg *load.Package, m *model.Package, old []byte) {
	path := filepath.Join(pkg.Dir, generated.Lock)
	if old == nil && len(pkg.Outputs) > 0 && len(m.States) > 0 && !r.Reset {
		r.report.add(inFile(path), failure, "the package has generated code but no lock, so a change that stored data cannot follow would go unseen; "+
			"restore the file from version control (if nothing is stored yet, run syncgen -reset)")
		return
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
}

func lockEntry(fset *token.FileSet, s *model.State) lock.Entry {
	entry := lock.Entry{
		State: s.Schema(), GoName: s.Name(), Pos: fset.Position(s.Pos()),
		Members: map[string]token.Position{}, Meanings: map[*schema.Type]lock.Meaning{},
	}
	for _, f := range s.Type.Fields {
		entry.Members["field:"+f.Name] = fset.Position(f.Var.Pos())
	}
	for _, m := range s.Mutators {
		entry.Members["update:"+m.ID] = fset.Position(m.Func.Pos())
	}
	if m := s.Migration; m != nil {
		entry.Migration = lock.Migration{From: m.From.Version, Fingerprint: m.Fingerprint}
	}
	for shape, m := range s.Meanings {
		meaning := lock.Meaning{Name: m.Obj.Name(), Pos: fset.Position(m.Obj.Pos())}
		if m.Foreign {
			meaning.Name = m.Obj.Pkg().Name() + "." + meaning.Name
		}
		for _, c := range m.Constants {
			meaning.Constants = append(meaning.Constants, lock.Constant{Name: c.Name(), Value: constantText(c.Val())})
		}
		entry.Meanings[shape] = meaning
	}
	return entry
}

// constantText writes a value as one word of the lock, which has spaces only within quotes.
func constantText(v constant.Value) string {
	if v.Kind() == constant.String {
		return v.ExactString()
	}
	return strings.ReplaceAll(v.ExactString(), " ", "")
}
