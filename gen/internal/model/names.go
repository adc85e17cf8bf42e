package model

import (
	"go/ast"
	"go/token"
	"slices"
	"unicode"
	"unicode/utf8"
)

// Names are the generated names of a state that users write. They follow from
// the state's name alone, so a clash is refused rather than worked around.
type Names struct{ Open, Shared, Tx, Update, Initial string }

func namesOf(state string) Names {
	prefixed := func(word string) string {
		if !token.IsExported(state) {
			word = Unexported(word)
		}
		return word + Capital(state)
	}
	return Names{prefixed("Open"), prefixed("Shared"), state + "Tx", state + "Update", state + "InitialUpdate"}
}

// Capital returns name with its first letter in upper case, if it has one.
func Capital(name string) string {
	first, size := utf8.DecodeRuneInString(name)
	return string(unicode.ToUpper(first)) + name[size:]
}

// Unexported returns name with its first word in lower case: httpCache for HTTPCache.
func Unexported(name string) string {
	runes := []rune(name)
	for i := 0; i < len(runes) && unicode.IsUpper(runes[i]); i++ {
		if i > 0 && i+1 < len(runes) && unicode.IsLower(runes[i+1]) {
			break
		}
		runes[i] = unicode.ToLower(runes[i])
	}
	return string(runes)
}

// predeclared are the names of the universe that generated code relies on.
var predeclared = []string{"bool", "byte", "error", "nil", "string", "true", "uint32"}

// assignNames gives out the generated names, refuses clashes, and returns the set.
func (b *builder) assignNames() map[string]bool {
	declared, imported := b.declarations(), b.imports()
	generated, owners := map[string]bool{}, map[string]string{}
	claim := func(name, owner string, pos token.Pos) {
		if other, ok := owners[name]; ok {
			b.errorf(pos, "%s would be generated for both %s and %s; rename one, and keep its stored id with id=", name, other, owner)
		} else if at, ok := declared[name]; ok {
			b.errorf(at, "%s is also the name generated for %s; rename one of them", name, owner)
		} else if at, ok := imported[name]; ok {
			b.errorf(at, "this import declares %s, which is also the name generated for %s; give the import another name", name, owner)
		}
		generated[name], owners[name] = true, owner
	}
	for _, s := range b.out.States {
		s.Names = namesOf(s.Name())
		for _, name := range []string{s.Names.Open, s.Names.Shared, s.Names.Tx, s.Names.Update, s.Names.Initial} {
			claim(name, "state "+s.Name(), s.Pos())
		}
		for _, m := range s.Mutators {
			m.UpdateName = s.Name() + Capital(m.Func.Name()) + "Update"
			if !m.Func.Exported() {
				m.UpdateName = Unexported(m.UpdateName)
			}
			claim(m.UpdateName, "mutator "+s.Name()+"."+m.Func.Name(), m.Func.Pos())
		}
		b.checkMethodNames(s, declared)
	}
	for _, name := range predeclared {
		if at, ok := declared[name]; ok && len(b.out.States) > 0 {
			b.errorf(at, "this hides the predeclared %s, which generated code needs; rename it", name)
		}
	}
	for name := range generated {
		b.out.Declared[name] = true
	}
	return generated
}

func (b *builder) checkMethodNames(s *State, declared map[string]token.Pos) {
	own := map[string]string{"UpdateState": s.Names.Shared, "Synchronizer": s.Names.Shared, "Tx": s.Names.Tx}
	byHand := func(receiver, name string) {
		if at, ok := declared[receiver+"."+name]; ok {
			b.errorf(at, "%s.%s is also generated; rename this method", receiver, name)
		}
	}
	byHand(s.Names.Shared, "UpdateState")
	for _, m := range s.Offered() {
		name := m.Func.Name()
		if own[name] != "" {
			b.errorf(m.Func.Pos(), "the generated %s uses the name %s itself; rename this method", own[name], name)
		}
		byHand(s.Names.Shared, name)
		byHand(s.Names.Tx, name)
	}
}

// declarations fills in Declared. It returns the names that are compiled together
// with the output, with methods as "Type.Method".
func (b *builder) declarations() map[string]token.Pos {
	b.out.Declared = map[string]bool{}
	compiled := map[string]token.Pos{}
	add := func(file *ast.File, together bool) {
		for name, pos := range declaredIn(file) {
			b.out.Declared[name] = true
			if together {
				compiled[name] = pos
			}
		}
	}
	for _, file := range b.pkg.Syntax {
		add(file, true)
	}
	for _, file := range b.pkg.Excluded {
		if file.Name.Name == b.pkg.Types.Name() {
			add(file, isTest(b.path(file.Package)))
		}
	}
	return compiled
}

// imports fills in Imported, and returns the same names with their positions.
func (b *builder) imports() map[string]token.Pos {
	names := map[string]token.Pos{}
	for _, file := range slices.Concat(b.pkg.Excluded, b.pkg.Syntax) {
		if file.Name.Name != b.pkg.Types.Name() {
			continue
		}
		for _, spec := range file.Imports {
			switch obj := b.pkg.TypesInfo.PkgNameOf(spec); {
			case obj != nil && obj.Name() == ".":
				for _, name := range obj.Imported().Scope().Names() {
					if token.IsExported(name) {
						names[name] = spec.Pos()
					}
				}
			case obj != nil:
				names[obj.Name()] = spec.Pos()
			case spec.Name != nil:
				names[spec.Name.Name] = spec.Pos()
			}
		}
	}
	b.out.Imported = map[string]bool{}
	for name := range names {
		b.out.Imported[name] = true
	}
	return names
}

func declaredIn(file *ast.File) map[string]token.Pos {
	names := map[string]token.Pos{}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			name := decl.Name.Name
			if decl.Recv != nil {
				name = receiverName(decl) + "." + name
			}
			names[name] = decl.Name.Pos()
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					names[spec.Name.Name] = spec.Name.Pos()
				case *ast.ValueSpec:
					for _, id := range spec.Names {
						names[id.Name] = id.Pos()
					}
				}
			}
		}
	}
	return names
}
