package reach

import (
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// maxLibraryCode is how many declarations one member of a library may reach and
// still be read. It keeps a large library from making every run slow.
const maxLibraryCode = 200

// Readable reports whether obj is a member of a library that has source, and
// reaches little enough code for the analyses to follow.
func Readable(p *source.Program, obj types.Object) bool {
	if !p.InLibrary(obj) || p.Source(obj) == nil {
		return false
	}
	type readable struct{ *source.Decl }
	return source.Memo(p, readable{p.Source(obj)}, func() bool {
		entered := map[*source.Decl]bool{}
		From(p, p.Source(obj), Options{Enter: func(obj types.Object) bool {
			if len(entered) > maxLibraryCode {
				return false
			}
			entered[p.Source(obj)] = true
			return true
		}})
		return len(entered) <= maxLibraryCode
	})
}
