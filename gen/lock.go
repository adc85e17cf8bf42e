package gen

import (
	"fmt"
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

// setFormats gives each state its log format, which even a reset takes from the lock.
func setFormats(m *model.Package, locked []byte) {
	for _, s := range m.States {
		s.Format = lock.Format(locked, s.ID, s.StatedFormat)
		if s.StatedFormat != 0 {
			continue
		}
		// An upgrade that another version of the id asks for is not in the lock yet.
		for _, other := range m.States {
			if other.ID == s.ID {
				s.Format = max(s.Format, other.StatedFormat)
			}
		}
	}
}

// updateLock checks the states against the lock as it was, and asks for the next one.
func (r *run) updateLock(pkg *load.Package, m *model.Package, old []byte) {
	remembered := old
	if r.Reset {
		remembered = nil
	}
	var (
		entries []lock.Entry
		hidden  []string
	)
	for _, s := range m.States {
		entry := lockEntry(pkg.Fset, s)
		if needed := entry.State.Format(); needed > s.Format {
			r.report.add(entry.Pos, failure, fmt.Sprintf("%s stores an interface, which logs of format %d cannot hold; mark it `%s`, "+
				"which upgrades its logs and shuts out binaries of the first release", s.Name(), s.Format, s.Directive(needed)))
		}
		entries = append(entries, entry)
	}
	for _, h := range m.Hidden {
		hidden = append(hidden, h.ID)
	}
	path := filepath.Join(pkg.Dir, generated.Lock)
	next, findings := lock.Update(path, remembered, entries, hidden...)
	for _, f := range findings {
		level := failure
		if f.Warning {
			level = warning
		} else if f.Notice {
			level = notice
		}
		r.report.add(f.Pos, level, f.Message)
	}
	r.want(path, old, next)
}

func lockEntry(fset *token.FileSet, s *model.State) lock.Entry {
	entry := lock.Entry{
		State: s.Schema(), Format: s.Format, GoName: s.Name(), Pos: fset.Position(s.Pos()),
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
