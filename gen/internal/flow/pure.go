package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A formula may be evaluated for a call that would never have reached it. So the
// functions in it must give the same result each time, and must end soon whatever
// they are given. They may panic. What they write, the walk sees for itself.

var (
	pureFunction = regexp.MustCompile(`^((bytes|cmp|strconv|strings|unicode|unicode/utf8|unicode/utf16|math|math/bits|path|net/netip|` +
		`encoding/hex|encoding/binary|hash|hash/fnv|hash/crc32|crypto/md5|crypto/sha1|crypto/sha256|crypto/sha512)\..*|` +
		`errors\.New|fmt\.(Sprint.*|Errorf)|io\.Writer\.Write|net/url\.(Path|Query)(Une|E)scape|path/filepath\.(Base|Clean|Dir|Ext|Join|ToSlash)|` +
		`slices\.(BinarySearch.*|Contains.*|Index.*|Max|Min)|sort\.Search.*|` +
		`time\.((Time|Duration|Month|Weekday)\..*|Date|Parse|ParseDuration|Unix.*)|` +
		`github\.com/google/uuid\.(UUID\..*|FromBytes|MustParse|NewMD5|NewSHA1|Parse))$`)
	// unbounded functions can take any time or memory, or call what they are given.
	unbounded = regexp.MustCompile(`^((bytes|strings)\.(Repeat|.*\.(Grow|ReadFrom|WriteTo))|math\.[JY]n|encoding/binary\.(Read|Write).*)$`)
	// harmlessGlobal matches the package variables that are as good as constants.
	harmlessGlobal = regexp.MustCompile(`^(time\.UTC|encoding/binary\.(Big|Little)Endian)$`)
)

// IsConstantVariable reports whether v is a variable of the standard library that
// never changes.
func IsConstantVariable(v *types.Var) bool { return harmlessGlobal.MatchString(source.FullName(v)) }

// isPureCall reports whether a call of a declared function is fit for a formula.
func (c *cursor) isPureCall(info *types.Info, call *ast.CallExpr) bool {
	fn, ok := typeutil.Callee(info, call).(*types.Func)
	if !ok || !c.isPure(fn) {
		return false
	}
	if sel, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok && !c.p.Owns(fn) && info.Selections[sel] != nil {
		// Of interfaces, only a hash is known to hold nothing of the user's.
		if t := source.TypeOf(info, sel.X); types.IsInterface(t) && (source.Named(t) == nil || source.Path(source.Named(t).Obj()) != "hash") {
			return false
		}
	}
	return source.Path(fn) != "fmt" || !slices.ContainsFunc(source.TypesOf(info, call.Args), func(t types.Type) bool {
		return !c.printsPurely(t) && (fn.Name() != "Errorf" || !source.IsError(t))
	})
}

func (c *cursor) isPure(fn *types.Func) bool {
	d := c.p.Decl(fn)
	if d == nil {
		name := source.FullName(fn)
		return !c.p.Owns(fn) && !c.p.Unverified(fn) && pureFunction.MatchString(name) && !unbounded.MatchString(name)
	}
	// A function counts as impure while it is being judged, which rules out recursion.
	type key struct{}
	judged := source.Memo(c.p, key{}, func() map[*source.Decl]bool { return map[*source.Decl]bool{} })
	if _, seen := judged[d]; !seen {
		judged[d] = false
		judged[d] = c.isPureBody(d)
	}
	return judged[d]
}

func (c *cursor) isPureBody(d *source.Decl) bool {
	for n := range ast.Preorder(d.Func.Body) {
		if !c.isPureNode(d.Info, n) {
			return false
		}
	}
	return true
}

func (c *cursor) isPureNode(info *types.Info, n ast.Node) bool {
	switch n := n.(type) {
	case *ast.GoStmt, *ast.DeferStmt, *ast.SelectStmt, *ast.SendStmt, *ast.ChanType:
		return false
	case *ast.BranchStmt:
		return n.Tok != token.GOTO
	case *ast.ForStmt:
		return countsToLength(info, n)
	case *ast.RangeStmt:
		switch t := source.Core(source.TypeOf(info, n.X)).(type) {
		case *types.Slice, *types.Array:
			return true
		case *types.Basic:
			return t.Info()&types.IsString != 0 || isBounded(info, n.X)
		}
		return false
	case *ast.CallExpr:
		if b, ok := typeutil.Callee(info, n).(*types.Builtin); ok {
			sizes := n.Args[min(1, len(n.Args)):]
			return b.Name() == "make" && !slices.ContainsFunc(sizes, func(e ast.Expr) bool { return !isBounded(info, e) }) ||
				slices.Contains([]string{"append", "copy", "len", "max", "min", "new", "panic"}, b.Name())
		}
		return info.Types[n.Fun].IsType() || c.isPureCall(info, n)
	case *ast.Ident:
		switch obj := info.Uses[n].(type) {
		case *types.Func:
			return c.isPure(obj)
		case *types.Const:
			return c.verifiedConstants(info, n)
		case *types.Var:
			if obj.IsField() {
				return c.p.Role(obj) != source.Local && c.p.Role(obj) != source.Derived
			}
			return !source.IsGlobal(obj) || source.IsError(obj.Type()) || IsConstantVariable(obj)
		}
	}
	return true
}

// isBounded reports whether e is made of constants and lengths.
func isBounded(info *types.Info, e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.BinaryExpr:
		return e.Op != token.SHL && isBounded(info, e.X) && isBounded(info, e.Y)
	case *ast.CallExpr:
		if b, ok := typeutil.Callee(info, e).(*types.Builtin); ok && b.Name() == "len" {
			return true
		}
	}
	return info.Types[e].Value != nil
}

// countsToLength reports whether s has the form "for …; i < len(x); i++", with a body
// that changes neither i nor x.
func countsToLength(info *types.Info, s *ast.ForStmt) bool {
	cond, _ := s.Cond.(*ast.BinaryExpr)
	post, _ := s.Post.(*ast.IncDecStmt)
	init, _ := s.Init.(*ast.AssignStmt)
	if cond == nil || post == nil || init == nil || len(init.Lhs) != 1 || !isBounded(info, init.Rhs[0]) ||
		cond.Op != token.LSS || post.Tok != token.INC || !isBounded(info, cond.Y) {
		return false
	}
	counter := types.ExprString(init.Lhs[0])
	if types.ExprString(cond.X) != counter || types.ExprString(post.X) != counter {
		return false
	}
	names := map[string]bool{}
	for n := range ast.Preorder(cond) {
		if id, ok := n.(*ast.Ident); ok {
			names[id.Name] = true
		}
	}
	for n := range ast.Preorder(s.Body) {
		var targets []ast.Expr
		switch n := n.(type) {
		case *ast.AssignStmt:
			targets = n.Lhs
		case *ast.IncDecStmt:
			targets = []ast.Expr{n.X}
		case *ast.UnaryExpr:
			if n.Op == token.AND {
				return false
			}
		}
		for _, target := range targets {
			switch target := ast.Unparen(target).(type) {
			case *ast.Ident:
				if names[target.Name] {
					return false
				}
			case *ast.SelectorExpr, *ast.StarExpr:
				return false
			}
		}
	}
	return true
}

// printsPurely reports whether fmt prints a t by its contents, or by a pure method.
func (c *cursor) printsPurely(t types.Type) bool {
	for _, name := range []string{"Format", "Error", "String", "GoString"} {
		if method := (source.Dispatch{On: t, Name: name}).Method(t); method != nil && (types.IsInterface(t) || !c.isPure(method)) {
			return false
		}
	}
	if named := source.Named(t); named != nil && c.p.Unverified(named.Obj()) {
		return false // It may have been given such a method since.
	}
	switch u := t.Underlying().(type) {
	case *types.Basic:
		return true
	case *types.Array:
		return c.printsPurely(u.Elem())
	case *types.Slice:
		return !holdsRefs(c.p, u.Elem()) && c.printsPurely(u.Elem())
	case *types.Struct:
		return isImmutable(t) || !holdsRefs(c.p, t) &&
			!slices.ContainsFunc(slices.Collect(u.Fields()), func(f *types.Var) bool { return !c.printsPurely(f.Type()) })
	}
	return false
}

// verifiedConstants reports whether the value of the constant expression e rests on
// verified code alone.
func (c *cursor) verifiedConstants(info *types.Info, e ast.Expr) bool {
	for n := range ast.Preorder(e) {
		id, _ := n.(*ast.Ident)
		obj, ok := info.Uses[id].(*types.Const)
		if !ok || obj.Pkg() == nil {
			continue
		}
		if c.p.Unverified(obj) {
			return false
		}
		if value := c.p.Definition(obj); value != nil && !c.verifiedConstants(info, value) {
			return false
		}
	}
	return true
}
