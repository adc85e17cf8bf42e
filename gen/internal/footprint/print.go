package footprint

import (
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A Printer spells the expressions of one place in Go.
type Printer struct {
	// Qualifier names the packages.
	Qualifier types.Qualifier
	// Root spells a Receiver or a Param.
	Root func(*Expr) string
	// Name returns an unused name. If it is nil, the text is only for people to read.
	Name func(want string) string

	// Clauses must come, in order, before the expressions that have been spelled.
	Clauses []Clause
	// MayPanic says that the expressions can panic in spite of Clauses.
	MayPanic bool

	bound []binding
}

// A Clause is a statement, or the header of an if or a for statement.
type Clause struct {
	Text string
	// Opens says that all that follows belongs in its block.
	Opens bool
	Loops bool
}

// A binding is a variable that holds an expression.
type binding struct {
	expr *Expr
	name string
}

// describer returns a printer for people.
func describer() *Printer {
	return &Printer{
		Qualifier: func(p *types.Package) string { return p.Name() },
		Root: func(e *Expr) string {
			if e.Op == Receiver {
				return "state"
			}
			return e.Obj.Name()
		},
	}
}

const highestPrecedence = token.UnaryPrec + 1

// total matches the functions in formulas that never panic.
var total = regexp.MustCompile(`^(\.(len|max|min)|(fmt|math|path|strings|unicode)\.\w*|strconv\.(Itoa|Atoi|Quote.*)|time\.(Duration\..*|Time\.[^I].*))$`)

// Expr spells e, and adds the clauses that it needs.
func (pr *Printer) Expr(e *Expr) string {
	if e == nil {
		return ""
	}
	switch e.Op {
	case Receiver, Param:
		return pr.Root(e)
	case Named:
		if types.Identical(types.Default(e.Obj.Type()), e.Type) {
			return pr.object(e.Obj)
		}
		return pr.converted(e.Type, pr.object(e.Obj))
	case literal:
		return pr.literal(e)
	case zero:
		return pr.zero(e.Type)
	case each:
		return pr.each(e)
	case guarded:
		pr.Require(pr.Expr(e.Args[1]))
		return pr.Expr(e.Args[0])
	case operator:
		return pr.operator(e)
	case conversion:
		_, fromSlice := e.Args[0].Type.Underlying().(*types.Slice)
		pr.MayPanic = pr.MayPanic || fromSlice && !source.Is(e.Type, types.IsString)
		return pr.converted(e.Type, pr.Expr(e.Args[0]))
	case Result:
		return pr.result(e)
	case selection:
		if x := e.Args[0]; x.isPointee() {
			return pr.pointer(x.Args[0]) + "." + e.Obj.Name()
		}
		return pr.primary(e.Args[0]) + "." + e.Obj.Name()
	case indexing:
		return pr.indexing(e)
	case slicing:
		pr.MayPanic = true
		return pr.variable(e.Args[0]) + "[" + pr.Expr(e.Args[1]) + ":" + pr.Expr(e.Args[2]) + "]"
	case composite:
		return pr.composite(e)
	default:
		return pr.lacks(e)
	}
}

// Require adds a clause that goes on only if condition holds.
func (pr *Printer) Require(condition string) {
	if clause := (Clause{Text: "if " + condition, Opens: true}); !slices.Contains(pr.Clauses, clause) {
		pr.Clauses = append(pr.Clauses, clause)
	}
}

// operand spells e for an operator of the given precedence.
func (pr *Printer) operand(e *Expr, precedence int) string {
	own := highestPrecedence
	switch {
	case e.Op == guarded:
		pr.Require(pr.Expr(e.Args[1]))
		return pr.operand(e.Args[0], precedence)
	case e.Op == operator && len(e.Args) == 2:
		own = e.Token.Precedence()
	case e.Op == operator, e.Op == composite, e.Op == zero, e.Op == lacks:
		own = token.UnaryPrec
	}
	text := pr.Expr(e)
	if own < precedence || strings.HasPrefix(text, "-") {
		return "(" + text + ")"
	}
	return text
}

func (pr *Printer) primary(e *Expr) string { return pr.operand(e, highestPrecedence) }

// pointer spells a pointer that is about to be followed.
func (pr *Printer) pointer(e *Expr) string {
	text := pr.primary(e)
	if e.Op != Receiver {
		pr.Require(text + " != nil")
	}
	return text
}

// bind returns a variable for e. declare gives the clause that declares it.
func (pr *Printer) bind(e *Expr, want string, declare func(name string) Clause) string {
	if at := slices.IndexFunc(pr.bound, func(b binding) bool { return b.expr.equal(e) }); at >= 0 {
		return pr.bound[at].name
	}
	name := pr.Name(want)
	clause := declare(name)
	pr.Clauses, pr.bound = append(pr.Clauses, clause), append(pr.bound, binding{e, name})
	return name
}

// variable spells e in a form that has an address, and is evaluated only once.
func (pr *Printer) variable(e *Expr) string {
	_, isArray := e.Type.Underlying().(*types.Array)
	if pr.Name == nil || !isArray && !e.isConstant() && e.Op != Result || e.Op == Result && resultCount(e) > 1 {
		return pr.primary(e)
	}
	return pr.bind(e, "value", func(name string) Clause {
		if isArray && e.addressable() { // A copy could be large, or hold mutexes.
			return Clause{Text: name + " := &" + pr.primary(e)}
		}
		return Clause{Text: name + " := " + pr.Expr(e)}
	})
}

func (pr *Printer) each(e *Expr) string {
	_, isMap := source.Core(e.Args[0].Type).(*types.Map)
	switch {
	case pr.Name != nil:
		return pr.bind(e, map[bool]string{true: "key", false: "i"}[isMap], func(name string) Clause {
			return Clause{Text: pr.loop(name, e.Args[0], e.Args[1:]), Opens: true, Loops: true}
		})
	case !slices.ContainsFunc(pr.bound, func(b binding) bool { return b.expr.equal(e) }):
		pr.bound = append(pr.bound, binding{expr: e})
	}
	nth := strings.Repeat("'", slices.IndexFunc(pr.bound, func(b binding) bool { return b.expr.equal(e) }))
	if isMap {
		return "each key" + nth + " of " + pr.Expr(e.Args[0])
	}
	if len(e.Args) > 1 {
		return "i" + nth + " in " + pr.Expr(e.Args[1]) + ":" + pr.Expr(e.Args[2])
	}
	return "i" + nth
}

// loop returns the header of a loop over a container, or over a part of it.
func (pr *Printer) loop(name string, container *Expr, bounds []*Expr) string {
	all := pr.primary(container)
	if len(bounds) == 0 {
		return "for " + name + " := range " + all
	}
	from, more := "0", name+" < len("+all+")"
	if bounds[0] != nil {
		from, more = pr.Expr(bounds[0]), name+" >= 0 && "+more
	}
	if bounds[1] != nil && pr.Expr(bounds[1]) != "len("+all+")" { // Vet refuses a repeated test.
		more += " && " + name + " < " + pr.Expr(bounds[1])
	}
	return "for " + name + " := " + from + "; " + more + "; " + name + "++"
}

func (pr *Printer) operator(e *Expr) string {
	x := e.Args[0]
	switch {
	case e.isPointee():
		return "*" + pr.pointer(x)
	case len(e.Args) == 1:
		return e.Token.String() + pr.primary(x)
	}
	y, left := e.Args[1], pr.operand(x, e.Token.Precedence())
	shifts := e.Token == token.SHL || e.Token == token.SHR
	if shifts && x.isConstant() { // Its type would otherwise depend on what is around it.
		left = pr.converted(x.Type, left)
	}
	pr.MayPanic = pr.MayPanic || (shifts || e.Token == token.QUO || e.Token == token.REM) && !y.isConstant()
	right := pr.operand(y, e.Token.Precedence()+1)
	if pr.Name == nil && e.Token.Precedence() > token.EQL.Precedence() {
		return left + e.Token.String() + right
	}
	return left + " " + e.Token.String() + " " + right
}

func resultCount(e *Expr) int {
	if fn, ok := e.Obj.(*types.Func); ok {
		return fn.Signature().Results().Len()
	}
	return 1
}

func (pr *Printer) result(e *Expr) string {
	pr.MayPanic = pr.MayPanic || !total.MatchString(source.FullName(e.Obj))
	call := func() string {
		args, name := e.Args, ""
		if fn, ok := e.Obj.(*types.Func); ok && fn.Signature().Recv() != nil {
			args, name = args[1:], pr.primary(args[0])+"."+fn.Name()
		} else {
			name = pr.object(e.Obj)
		}
		text := pr.list(args, nil)
		if e.Token == token.ELLIPSIS {
			text += "..."
		}
		return name + "(" + text + ")"
	}
	switch count := resultCount(e); {
	case count == 1:
		return call()
	case pr.Name == nil:
		return fmt.Sprint(call(), "#", e.N+1)
	default:
		return pr.bind(e, "result", func(name string) Clause {
			names := slices.Repeat([]string{"_"}, count)
			names[e.N] = name
			return Clause{Text: strings.Join(names, ", ") + " := " + call()}
		})
	}
}

func (pr *Printer) indexing(e *Expr) string {
	x, i := e.Args[0], e.Args[1]
	if _, isMap := source.Core(x.Type).(*types.Map); isMap {
		pr.MayPanic = pr.MayPanic || mayBeUnhashable(i.Type)
		return pr.primary(x) + "[" + pr.Expr(i) + "]"
	}
	list, index := pr.variable(x), pr.Expr(i)
	switch {
	case i.Op == each && i.Args[0].equal(x):
	case i.isConstant():
		pr.Require("len(" + list + ") > " + index)
	default:
		pr.Require(index + " >= 0 && " + index + " < len(" + list + ")")
	}
	return list + "[" + index + "]"
}

func mayBeUnhashable(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Array:
		return mayBeUnhashable(t.Elem())
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return mayBeUnhashable(f.Type()) })
	}
	return types.IsInterface(t)
}

func (pr *Printer) lacks(e *Expr) string {
	entry := pr.indexing(e)
	if pr.Name == nil {
		return "no " + entry
	}
	return "!" + pr.bind(e, "ok", func(name string) Clause { return Clause{Text: "_, " + name + " := " + entry} })
}

func (pr *Printer) composite(e *Expr) string {
	st, _ := e.Type.Underlying().(*types.Struct)
	return pr.typeName(e.Type) + "{" + pr.list(e.Args, st) + "}"
}

// list spells arguments or elements, or else the fields of st.
func (pr *Printer) list(args []*Expr, st *types.Struct) string {
	var items []string
	for i, arg := range args {
		if st == nil {
			items = append(items, pr.Expr(arg))
		} else if arg.Op != zero {
			items = append(items, st.Field(i).Name()+": "+pr.Expr(arg))
		}
	}
	return strings.Join(items, ", ")
}

func (pr *Printer) literal(e *Expr) string {
	text, natural := e.Value.ExactString(), types.Int
	switch {
	case source.Is(e.Type, types.IsString):
		natural = types.String
	case source.Is(e.Type, types.IsBoolean):
		natural = types.Bool
	case source.Is(e.Type, types.IsFloat):
		x, _ := constant.Float64Val(e.Value)
		text = strconv.FormatFloat(x, 'g', -1, 64)
	default:
		text = constant.ToInt(e.Value).ExactString()
	}
	if pr.Name == nil || types.Identical(e.Type, types.Typ[natural]) {
		return text
	}
	return pr.converted(e.Type, text)
}

func (pr *Printer) zero(t types.Type) string {
	switch t.Underlying().(type) {
	case *types.Struct, *types.Array:
		return pr.typeName(t) + "{}"
	case *types.Basic:
		value := constant.MakeInt64(0)
		if source.Is(t, types.IsString) {
			value = constant.MakeString("")
		} else if source.Is(t, types.IsBoolean) {
			value = constant.MakeBool(false)
		}
		if t != types.Typ[types.UntypedNil] {
			return pr.literal(&Expr{Type: t, Value: value})
		}
		return "nil"
	}
	return pr.converted(t, "nil")
}

func (pr *Printer) converted(t types.Type, text string) string {
	if _, isPointer := t.(*types.Pointer); isPointer {
		return "(" + pr.typeName(t) + ")(" + text + ")"
	}
	return pr.typeName(t) + "(" + text + ")"
}

func (pr *Printer) typeName(t types.Type) string { return types.TypeString(t, pr.Qualifier) }

func (pr *Printer) object(obj types.Object) string {
	if obj.Pkg() == nil || pr.Qualifier(obj.Pkg()) == "" {
		return obj.Name()
	}
	return pr.Qualifier(obj.Pkg()) + "." + obj.Name()
}
