package flow

import (
	"go/constant"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A lendingCheck answers which errors refer to the receiver's memory.
type lendingCheck struct {
	noopClient
	code  *cursor
	mem   *memory
	sites []Site
}

func (lc *lendingCheck) raised(err value) {
	if slices.ContainsFunc(lc.mem.reach(err), func(p *Place) bool { return p.Root == lc.mem.state }) {
		lc.sites = union(lc.sites, []Site{lc.code.site()})
	}
}

func (lc *lendingCheck) conclude(_ *ending, trace *Trace) { trace.Lent = lc.sites }

// lend raises v, of type t, if an error in it refers to the receiver's memory. If inError
// is set, v is itself such an error.
func (w *walk) lend(v value, t types.Type, inError bool) {
	if !w.code.p.IsFrozen() && !w.code.p.IsVerified() && (&loanSearch{w.mem, map[loanVisit]bool{}}).finds(v, t, inError) {
		w.tell(func(c client) { c.raised(v) })
	}
}

// lendResults looks at what the traced function returns or leaves in its arguments, for an
// error that has got there through a variable or inside another value. Any other site says more.
func (w *walk) lendResults(d *source.Decl, results []value) {
	if slices.ContainsFunc(w.clients, func(c client) bool { lc, ok := c.(*lendingCheck); return ok && len(lc.sites) > 0 }) {
		return
	}
	outer := w.code.frame
	w.code.frame = &frame{body: body{decl: d}}
	defer func() { w.code.frame = outer }()
	defer w.code.visit(d.Func.Body)()
	for i, t := range source.TupleTypes(declared(d).sig.Results()) {
		w.lend(nth(results, i), t, false)
		for _, r := range nth(results, i).refs {
			if c := r.place.fn; c != nil && c.library { // A standard iterator yields what is in its container.
				w.lend(w.mem.peek(r.place), typeOf(c.bound), false)
			}
		}
	}
	for _, write := range w.writes.writes {
		if p := write.Place; p.Root.Step == Param && write.Op == Set && p.Type != nil {
			w.lend(w.mem.peek(p), p.Type, false)
		}
	}
}

// lendArguments looks at the arguments of a call of f, if that is the caller's: a callback,
// or the yield function of an iterator that is returned. A summary cannot tell whose it is.
func (w *walk) lendArguments(f value, sig *types.Signature, args []value) {
	if w.writes.keepValues || slices.ContainsFunc(f.refs, func(r ref) bool { return r.place.fn == nil && r.place.Root.Step != Param }) {
		return
	}
	for i, arg := range args {
		t := source.ErrorType
		if sig != nil && (sig.Variadic() || i < sig.Params().Len()) {
			t = source.ParamType(sig, i)
		}
		w.lend(arg, t, false)
	}
}

// operands matches the parts of a format that each take an operand.
var operands = regexp.MustCompile(`%[^a-zA-Z%]*[a-zA-Z%]`)

// lendWrapped looks at the errors that a call of fmt.Errorf or errors.Join keeps.
func (w *walk) lendWrapped(fn *types.Func, args []value) {
	var verbs []string // by argument, or nil if any of them may be wrapped
	if format := nth(args, 0).term; fn.Name() == "Errorf" && format.Kind == Const && format.Const.Kind() == constant.String {
		text := constant.StringVal(format.Const)
		verbs = slices.DeleteFunc(operands.FindAllString(text, -1), func(verb string) bool { return strings.HasSuffix(verb, "%") })
		if !slices.ContainsFunc(verbs, isWrapping) {
			return
		}
		if strings.ContainsAny(strings.Join(verbs, ""), "*[") {
			verbs = nil
		}
	}
	for i, arg := range args {
		if arg.spread {
			w.lend(arg, types.NewSlice(source.ErrorType), false)
		} else if verbs == nil || i > 0 && i <= len(verbs) && isWrapping(verbs[i-1]) {
			w.lend(arg, source.ErrorType, false)
		}
	}
}

func isWrapping(verb string) bool { return strings.HasSuffix(verb, "w") }

// A loanSearch looks through a value for an error that refers to the receiver's memory.
// A copy of the value stops at each part of type error, and at no other interface.
type loanSearch struct {
	mem  *memory
	seen map[loanVisit]bool
}

type loanVisit struct {
	place   *Place
	typ     types.Type
	inError bool
}

func (ls *loanSearch) finds(v value, t types.Type, inError bool) bool {
	if !holdsRefs(ls.mem.code.p, t) {
		return false
	}
	switch core := source.Core(t).(type) {
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(core.Fields()), func(field *types.Var) bool {
			return ls.finds(v.part(fieldStep(field.Name())), field.Type(), inError)
		})
	case *types.Array:
		return ls.finds(v.part(anyElement), core.Elem(), inError)
	case *types.Pointer, *types.Slice, *types.Map:
		return slices.ContainsFunc(v.targets(), func(p *Place) bool { return ls.findsAt(p, t, inError) })
	}
	if inError && !source.IsError(t) {
		return ls.reaches(v)
	}
	return types.IsInterface(t) && ls.findsInCases(v, source.IsError(t))
}

// findsAt is finds for what a pointer, slice or map of type t refers to.
func (ls *loanSearch) findsAt(p *Place, t types.Type, inError bool) bool {
	visit := loanVisit{p, t, inError}
	if ls.seen[visit] {
		return false
	}
	ls.seen[visit] = true
	if p.Root == ls.mem.state || p.Step == Beyond {
		return inError && ls.reaches(pointerTo(p))
	}
	v := ls.mem.peek(p)
	if isPointer(t) {
		return ls.finds(v, elemOf(t), inError)
	}
	table, isMap := source.Core(t).(*types.Map)
	return ls.finds(v.part(anyElement), elemOf(t), inError) || isMap && ls.finds(v.part(keysStep), table.Key(), inError)
}

// findsInCases is finds for an interface. Only the types that are seen to go into it count,
// and not what it has from other errors, which seem to refer to all that made them.
func (ls *loanSearch) findsInCases(v value, isError bool) bool {
	others := slices.DeleteFunc(slices.Clone(v.refs), func(r ref) bool {
		return r.place.Step != Beyond && !r.place.isResult() && (r.place.Type == nil || !source.IsError(r.place.Type))
	})
	if isError {
		v = v.without(func(r ref) bool {
			return slices.ContainsFunc(others, func(o ref) bool { return r.place.Within(o.place) })
		})
	}
	return slices.ContainsFunc(v.types, func(held types.Type) bool {
		return !types.IsInterface(held) && ls.finds(v, held, isError && types.AssignableTo(held, source.ErrorType))
	})
}

func (ls *loanSearch) reaches(v value) bool {
	return slices.ContainsFunc(ls.mem.reach(v), func(p *Place) bool { return p.Root == ls.mem.state })
}
