package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A body is code that can be entered: a function or a function literal.
type body struct {
	decl  *source.Decl // nil for a literal
	info  *types.Info
	sig   *types.Signature
	block *ast.BlockStmt
	outer *frame // where a literal was made
}

func declared(d *source.Decl) body {
	return body{decl: d, info: d.Info, sig: d.Obj.(*types.Func).Signature(), block: d.Func.Body}
}

// A frame is one body, entered from one site. There are finitely many, because
// a recursive call goes back into the frame that is running.
type frame struct {
	body
	call   Site
	vars   map[*types.Var]*Place
	locals []*Place

	results   []*Place
	succeeded *target
	failed    *target
	targets   []*target
	labels    map[string]*target
	reads     []*Place // by the current statement
	entered   int

	deferred  []func() []value
	unwinding *env // where a panic can have left things since the first defer

	recursion *recursion
	cyclic    bool // it stands for a recursive function that was summarised
}

type frameKey struct {
	call Site
	body body
}

// A recursion is what the inner calls of a recursive function start and end with.
type recursion struct {
	entry, exit *env
	turns       []*turn // the loops that are running around an inner call
}

func (f *frame) own(p *Place) { f.locals = union(f.locals, []*Place{p}) }

func (f *frame) lookup(v *types.Var) *Place {
	for ; f != nil; f = f.outer {
		if p := f.vars[v]; p != nil {
			return p
		}
	}
	return nil
}

func (f *frame) label(name string) *target {
	if f.labels[name] == nil {
		f.labels[name] = &target{env: newEnv(true), turns: f.failed.turns}
	}
	return f.labels[name]
}

func (f *frame) recursive() bool {
	return f != nil && (f.recursion != nil || f.cyclic || f.call.frame.recursive())
}

func (cs *calls) frameFor(b body) *frame {
	// A closure that calls the function that made it, as a recursive iterator
	// does, would otherwise make new closures without end.
	for caller := cs.code.frame; caller != nil; caller = caller.call.frame {
		for f := caller.outer; f != nil; f = f.outer {
			if f.body == b {
				return f
			}
		}
	}
	key := frameKey{cs.code.site(), b}
	if cs.frames[key] == nil {
		cs.frames[key] = &frame{body: b, call: key.call, vars: map[*types.Var]*Place{}}
	}
	return cs.frames[key]
}

// enter runs a call of b. A method's receiver is the first argument.
func (cs *calls) enter(b body, args []value) []value {
	args = cs.pack(b.sig, args)
	for f := cs.code.frame; f != nil; f = f.call.frame {
		if f.body == b {
			return cs.reenter(f, args)
		}
	}
	if cs.code.frame != nil && cs.mem.exhausted() && (b.decl != nil || cs.entered[b.block]) {
		return nil
	}
	cs.trace.Entered[b.decl], cs.entered[b.block] = true, true

	f, caller, turns := cs.frameFor(b), cs.code.frame, cs.order.turns
	cs.code.frame = f
	defer func() { cs.code.frame, cs.order.turns = caller, turns }()
	cs.bindParams(args)
	entry := cs.mem.env.clone()
	results := cs.stmts.runBody()
	for r := f.recursion; r != nil; {
		newExit, newEntry := r.exit.join(cs.mem.age(cs.mem.env)), entry.join(cs.mem.age(r.entry))
		around := union(slices.Clone(turns), r.turns)
		if !newExit && !newEntry && len(around) == len(cs.order.turns) || cs.mem.exhausted() {
			break
		}
		cs.mem.env, cs.order.turns = entry.clone(), around
		results = cs.stmts.runBody()
	}
	for _, p := range f.locals {
		if !p.exposed {
			delete(cs.mem.env.cells, p)
		}
	}
	return results
}

// reenter runs a recursive call, with what is known of the function so far.
func (cs *calls) reenter(f *frame, args []value) []value {
	if f.recursion == nil {
		if cs.mem.detail == inlined && cs.mem.budget == traceBudget && f.decl != nil && isHeavy(cs.code.p, f.decl) {
			cs.mem.giveUp()
		}
		f.recursion = &recursion{entry: newEnv(true), exit: newEnv(true)}
	}
	r, caller, before := f.recursion, cs.code.frame, cs.mem.env.clone()
	cs.code.frame = f
	cs.bindParams(args)
	r.entry.join(cs.mem.env)
	r.turns = union(r.turns, cs.order.turns)

	cs.mem.env = r.exit.clone()
	results := cs.mem.resultsOf(f)
	for _, p := range f.locals {
		if !p.exposed { // the inner call had variables of its own
			delete(cs.mem.env.cells, p)
		}
	}
	cs.code.frame = caller
	cs.mem.env.join(before)
	return results
}

// pack gathers the variadic arguments of a call in a slice.
func (cs *calls) pack(sig *types.Signature, args []value) []value {
	last := sig.Params().Len() - 1
	if sig.Recv() != nil {
		last++
	}
	if !sig.Variadic() || len(args) < last || len(args) == last+1 && args[last].spread {
		return args
	}
	rest := cs.mem.allocate("arguments", value{}.with([]step{anyElement}, joinAll(args[last:]), false))
	return append(slices.Clip(args[:last]), pointerTo(rest))
}

func (cs *calls) bindParams(args []value) {
	sig := cs.code.frame.sig
	params := slices.Collect(sig.Params().Variables())
	if sig.Recv() != nil {
		params = slices.Insert(params, 0, sig.Recv())
	}
	for i, param := range params {
		cs.mem.declare(param, nth(args, i))
	}
}

// runBody runs the current frame from its first statement to its last deferred call.
func (st *statements) runBody() []value {
	f := st.code.frame
	f.results, f.deferred, f.unwinding, f.entered = nil, nil, nil, st.mem.clock
	for v := range f.sig.Results().Variables() {
		f.results = append(f.results, st.mem.declare(v, zeroOf(v.Type())))
	}
	f.succeeded, f.failed, f.labels = st.newTarget(), st.newTarget(), map[string]*target{}
	st.runWithGotos()
	st.runDeferred()

	succeeded, failed := f.succeeded.env, f.failed.env
	both := !succeeded.dead && !failed.dead
	call := st.mem.tick()
	if both {
		marks := succeeded.marks
		succeeded.tie(failed.marks, call, false)
		failed.tie(marks, call, true)
	}
	st.mem.env = succeeded
	st.mem.env.join(failed)
	results := st.mem.resultsOf(f)
	if both {
		results[len(results)-1].term = Term{Kind: outcome, call: call}
	}
	return results
}

func (m *memory) resultsOf(f *frame) []value {
	results := make([]value, len(f.results))
	for i, p := range f.results {
		results[i] = m.peek(p)
	}
	return results
}

func (st *statements) runWithGotos() {
	f := st.code.frame
	var entry *env
	if usesGoto(st.code.p, f.block) {
		entry = st.mem.env.clone()
	}
	seen := map[string]*env{}
	for pass, again := 0, true; again; pass++ {
		st.block(f.block.List)
		st.finishCall(exit{})
		if entry == nil || st.mem.exhausted() {
			return
		}
		st.mem.env, again = entry.clone(), pass == 0
		for name, label := range f.labels {
			if seen[name] == nil {
				seen[name] = newEnv(true)
			}
			again = seen[name].join(st.mem.age(label.env)) || again
		}
	}
}

func usesGoto(p *source.Program, block *ast.BlockStmt) bool {
	return source.Memo(p, block, func() bool {
		for n := range ast.Preorder(block) {
			if branch, ok := n.(*ast.BranchStmt); ok && branch.Tok == token.GOTO {
				return true
			}
		}
		return false
	})
}
