package flow

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A walk runs one function over all its paths. Its parts call each other as the
// syntax nests, and each keeps its own state.
type walk struct {
	code *cursor
	mem  *memory

	stmts  *statements
	exprs  *expressions
	calls  *calls
	lib    *library
	unseen *unseen
	idioms *idioms

	writes  *writeLog
	order   *orderCheck
	apart   *keyLog // nil but in the walk of [Apart]
	clients []client

	trace *Trace
}

// A client answers one question from what the walk tells it. It sees the cursor
// and the memory, where it may leave marks, but it runs no code.
type client interface {
	// read says that one of places is read.
	read(places []*Place)
	// wrote says that a store is about to change the memory.
	wrote(s *store)
	// grew says that an append to one of old leaves its result there or in made.
	grew(old []*Place, made *Place)
	// raised says that an error, which is not copied, may reach the caller.
	raised(err value)
	// conclude adds the client's answer to the trace.
	conclude(end *ending, trace *Trace)
}

// noopClient is embedded by a client, for the events that it has no use for.
type noopClient struct{}

func (noopClient) read([]*Place)         {}
func (noopClient) wrote(*store)          {}
func (noopClient) grew([]*Place, *Place) {}
func (noopClient) raised(value)          {}

// A store puts a value in one of some places.
type store struct {
	places []*Place
	value  value
	typ    types.Type // may be nil
	op     Op
	how    effect
	cuts   []Cut    // for a Reslice
	writes []*Write // what the log made of it
}

// An ending is what a successful run leaves. The memory is as that run left it.
type ending struct {
	kept    []*Place // what the receiver can refer to
	results []*Place // what the results can refer to
	globals []*Place // what the package variables can refer to
}

func newWalk(p *source.Program, level detail, budget int) *walk {
	code := &cursor{p: p}
	mem := newMemory(code, level, budget)
	w := &walk{code: code, mem: mem, trace: &Trace{Entered: map[*source.Decl]bool{}}}
	w.stmts = &statements{walk: w}
	w.exprs = &expressions{walk: w, quiet: map[ast.Expr]bool{}, globals: map[*types.Var]*Place{}}
	w.calls = &calls{walk: w, frames: map[frameKey]*frame{}, entered: map[*ast.BlockStmt]bool{}}
	w.lib, w.unseen, w.idioms = &library{w}, &unseen{w}, &idioms{w}
	w.writes = &writeLog{code: code, mem: mem, index: map[writeKey]*Write{}}
	w.order = &orderCheck{code: code, mem: mem}
	w.clients = []client{w.order}
	return w
}

// askAll adds the clients whose answers only a marked function needs.
func (w *walk) askAll() {
	code, mem := w.code, w.mem
	w.clients = append(w.clients, &sharingCheck{code: code, mem: mem}, &lendingCheck{code: code, mem: mem})
	if !code.p.IsFrozen() {
		w.clients = append(w.clients, &capacityCheck{code: code, mem: mem}, &aliasCheck{code: code, mem: mem, keys: map[*Place][]string{}},
			&unsentCheck{code: code, mem: mem})
	}
}

// unknown notes code that the walk has no rule for, such as a later Go's syntax.
func (w *walk) unknown(n ast.Node) {
	w.trace.Unknown = union(w.trace.Unknown, []Site{{n.Pos(), w.code.frame}})
	w.trace.Unreliable = true
}

// distrust notes that the current code may write elsewhere than it seems to. In a
// library that is still within what the library was given.
func (w *walk) distrust() {
	if w.code.inLibrary() {
		w.calls.imprecise = true
	} else {
		w.trace.Unreliable = true
	}
}

// tell passes an event to every client.
func (w *walk) tell(event func(client)) {
	for _, c := range w.clients {
		event(c)
	}
}

// load reads one of places.
func (w *walk) load(places []*Place) value {
	w.tell(func(c client) { c.read(places) })
	w.code.frame.reads = append(w.code.frame.reads, places...)
	peek := w.mem.peekAll
	if w.apart != nil {
		peek = w.apart.peekAll
	}
	return w.order.sorting.tag(w.mem.loaded(peek(places), places), places)
}

// store writes v, of type t, to one of places.
func (w *walk) store(places []*Place, v value, t types.Type, op Op) {
	w.storeAs(effect{kind: overwrite}, places, v, t, op)
}

// storeAs is store for a write that may commute with others.
func (w *walk) storeAs(how effect, places []*Place, v value, t types.Type, op Op) {
	s := &store{places: places, value: v, typ: t, op: op, how: how}
	if op == Set && len(places) == 1 {
		if s.cuts = w.cutsOf(places[0], v); s.cuts != nil {
			s.op, v = Reslice, w.mem.formulas.floating(v, places[0])
		}
	}
	s.writes = w.writes.add(s)
	w.tell(func(c client) { c.wrote(s) })
	if op != Extend {
		w.mem.pokeAll(places, v, op != Touch && !how.perhaps)
	}
}

// fill stores v among the elements of an array or table that was just made.
func (w *walk) fill(made *Place, v value, elem types.Type) {
	w.store([]*Place{made.child(anyElement)}, v, elem, Set)
}

// start calls a function with whatever it can be given, and returns its results.
func (w *walk) start(d *source.Decl) []value {
	sig, state := d.Obj.(*types.Func).Signature(), w.mem.state
	var args []value
	if recv := sig.Recv(); recv != nil {
		state.name = recv.Name()
		if state.Type = recv.Type(); isPointer(recv.Type()) {
			state.Type = elemOf(recv.Type())
			args = append(args, pointerTo(state))
		} else {
			args = append(args, state.initial())
		}
	}
	for i := range sig.Params().Len() {
		param := w.mem.newRoot(Param, sig.Params().At(i).Name())
		param.Index, param.Type = i, sig.Params().At(i).Type()
		arg := param.initial()
		arg.spread = true
		args = append(args, arg)
	}
	w.code.at = d.Func.Name
	return w.calls.enter(declared(d), args)
}

func (w *walk) runFunction(d *source.Decl) {
	sig, results := d.Obj.(*types.Func).Signature(), w.start(d)
	w.lendResults(d, results)
	w.trace.FailsClean = true
	if returnsError(sig) {
		err := results[len(results)-1].term
		w.trace.FailsClean = !w.trace.Unreliable && !w.mem.exhausted() && w.writes.failsClean(err)
		w.mem.env.given(err, false)
	}
	if sig.Recv() == nil && len(results) > 0 {
		w.code.frame, w.mem.state.Type = &frame{body: body{decl: d}}, sig.Results().At(0).Type()
		w.store([]*Place{w.mem.state}, results[0], sig.Results().At(0).Type(), Set)
	}
	w.finish(results, returnsError(sig))
}

// finish draws the conclusions from the memory that a successful run leaves.
func (w *walk) finish(results []value, endsInError bool) {
	w.trace.returned = w.mem.reach(results...)
	if endsInError { // which is nil in such a run
		results = results[:len(results)-1]
	}
	w.trace.Returned, w.trace.ReturnedIn = w.mem.receiverParts(slices.Concat(results, w.leftInArguments()))
	end := &ending{
		kept:    w.mem.reach(pointerTo(w.mem.state)),
		results: w.mem.reach(results...),
		globals: w.mem.reach(w.exprs.globalPointers()...),
	}
	env := w.mem.env.clone()
	w.calls.runUncalled()
	w.mem.env = env
	w.trace.Writes, w.trace.Suspects = w.writes.writes, w.writes.suspects
	w.tell(func(c client) { c.conclude(end, w.trace) })
	w.trace.Incomplete = w.mem.exhausted()
}
