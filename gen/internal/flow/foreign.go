package flow

import (
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// unseen is the part of the walk that stands in for code that is not read.
type unseen struct{ *walk }

// Foreign code is judged by its package and name. Unless it is known not to, it may
// write all that it is given: that is a Touch, which counts for the footprint. The
// checks hold against it only the writes that its name implies.
var (
	// wellMannered packages write only what the patterns below say.
	wellMannered = regexp.MustCompile(`^(bytes|cmp|errors|fmt|maps|math|path|regexp|slices|sort|strconv|strings|time|` +
		`unicode|unique|encoding|hash|crypto|net/netip|net/url|github.com/shopspring/decimal|github.com/google/uuid)(/|$)`)
	// mutating methods write their receivers.
	mutating = regexp.MustCompile(`^(Add|Append|Clear|CompareAndSwap|Dec|Del|Delete|Grow|Inc|Init|Insert|Move|Pop|Push|Put|` +
		`Read|Remove|Reset|Scan|Set|Sort|Store|Swap|Truncate|Unmarshal|GobDecode|Update|Write)([A-Z0-9]|$)`)
	// observing methods write nothing, in any package.
	observing = regexp.MustCompile(`^(Error|String|Len|Cap|Unwrap|Bytes)$`)
	// encoding functions write their first argument that can be written.
	encoding = regexp.MustCompile(`^(Append|Put|Fprint|Fill|Copy|XOR|Write$|Read$|ReadFull$|Sum$|Encode$|EncodeRune$|Decode$|` +
		`Compact$|Indent$|HTMLEscape$|ConstantTimeCopy$|Expand|Escape|Marshal.*To|FormatAppend)`)
	// parsing functions write their last arguments.
	parsing = regexp.MustCompile(`^(Unmarshal|As$|[SF]scan|Decode$|Read$|DivMod$|QuoRem$|GCD$|Int$|Rat$|MantExp$|FromSlice)`)
)

// call runs a function whose code cannot be seen. A method's receiver is the
// first argument.
func (u *unseen) call(fn *types.Func, all []value) []value {
	sig, name, pkg := fn.Signature(), fn.Name(), source.Path(fn)
	if _, abstract := source.Abstract(fn); u.code.p.Unverified(fn) || u.code.p.IsVerified() && (u.code.p.Owns(fn) || abstract && pkg != "") {
		return u.opaque(sig, all)
	}
	recv, args := value{}, all
	if sig.Recv() != nil && len(all) > 0 {
		recv, args = all[0], all[1:]
	}
	how := effect{kind: dependent}
	switch full := source.FullName(fn); {
	case u.idioms.isBigSum(u.code.at) && len(args) == 2:
		how.kind = sum
		u.inspect(args[1:])
	case full == "fmt.Errorf", full == "errors.Join":
		u.lendWrapped(fn, args)
		args = append(slices.Clip(args), u.quote(args))
		all = args
	default:
		u.inspect(all)
	}
	all = append(slices.Clip(all), u.callBack(args))
	u.callImplied(fn, args)

	_, abstract := source.Abstract(fn)
	trusted := wellMannered.MatchString(pkg) && !abstract || observing.MatchString(name) || pkg == "container/heap" && len(nth(args, 0).types) > 0
	trusted = trusted || u.code.p.IsVerified() && (pkg == "log" || pkg == "log/slog")
	u.suspectAll(fn, recv, args)
	if writesReceiver(fn) {
		u.edit(how, recv, pkg == "math/big")
		// The walk keeps no references to a type that it takes to be immutable, so a rare
		// method such as Regexp.Longest could be writing to any value of that type.
		if u.code.p.IsVerified() && isImmutable(sig.Recv().Type()) {
			u.distrust()
		}
	}
	for i, arg := range args {
		if writesArg(fn, i) || !trusted && pointsToGlobal(arg) {
			u.edit(effect{kind: dependent}, arg, pkg == "math/big")
			u.touch(arg)
		} else if mayWriteArg(fn, i) {
			u.touch(arg)
		}
	}
	switch {
	case !trusted:
		u.touch(all...)
	case pkg != "math/big" && !observing.MatchString(name) && sig.Recv() != nil && isPointer(sig.Recv().Type()):
		u.touch(recv)
	}

	switch full := source.FullName(fn); {
	case full == "errors.New", full == "fmt.Errorf":
		return []value{u.mem.anything(args...).as(nonNil)}
	case trusted && strings.HasPrefix(name, "Append"):
		return u.results(sig, args[:min(1, len(args))])
	case pkg == "math/big" && writesReceiver(fn):
		return append([]value{recv}, u.results(sig, args[min(2, len(args)):])[1:]...)
	case pkg == "math/big" && name != "Num" && name != "Denom" && name != "Bits" && !parsing.MatchString(name) && !encoding.MatchString(name),
		strings.HasPrefix(name, "Clone"), strings.HasPrefix(name, "Marshal") && trusted:
		return u.results(sig, nil)
	}
	return u.results(sig, all)
}

func writesReceiver(fn *types.Func) bool {
	sig := fn.Signature()
	if sig.Recv() == nil || source.Struct(sig.Recv().Type()) != nil && !isPointer(sig.Recv().Type()) {
		return false
	}
	results := sig.Results()
	switch pkg := source.Path(fn); {
	case strings.HasPrefix(pkg, "math/rand"), source.FullName(fn) == "bytes.Buffer.Next":
		return true
	case fn.Name() == "WriteTo" && source.IsStandard(fn) && hasMethod(sig.Recv().Type(), "Read"):
		return true
	case pkg == "math/big" && results.Len() == 0:
		return false // Format, which only prints
	case pkg == "math/big" && types.Identical(results.At(0).Type(), sig.Recv().Type()):
		return true
	case strings.HasPrefix(fn.Name(), "Append") && results.Len() > 0, fn.Name() == "WriteTo":
		return false // it fills its argument
	}
	return mutating.MatchString(fn.Name()) || results.Len() == 0 && isPointer(sig.Recv().Type()) && !takesFunc(sig)
}

func takesFunc(sig *types.Signature) bool {
	return slices.ContainsFunc(slices.Collect(sig.Params().Variables()), func(v *types.Var) bool {
		_, ok := v.Type().Underlying().(*types.Signature)
		return ok
	})
}

func writesArg(fn *types.Func, i int) bool {
	sig, name := fn.Signature(), fn.Name()
	last := sig.Params().Len() - 1
	switch {
	case name == "Write" && sig.Recv() != nil, name == "Encode" && last == 0,
		strings.HasPrefix(name, "Sum") && sig.Recv() == nil, strings.HasPrefix(name, "Unmarshal") && last == 0:
		return false
	case name == "GCD":
		return i < 2
	case source.Path(fn) == "google.golang.org/protobuf/proto" && (name == "Merge" || name == "Reset"):
		return i == 0
	}
	isBasic := func(v *types.Var) bool { return source.Is(v.Type(), types.IsConstType) }
	first := slices.IndexFunc(slices.Collect(sig.Params().Variables()), func(v *types.Var) bool { return !isBasic(v) })
	_, isSlice := source.ParamType(sig, i).Underlying().(*types.Slice)
	return i == first && encoding.MatchString(name) || i >= last && !isSlice && parsing.MatchString(name)
}

// mayWriteArg reports whether a well-mannered function may write an argument
// without saying so in its name: a writer, the buffer of a method, or what a decoder
// takes before its options.
func mayWriteArg(fn *types.Func, i int) bool {
	sig := fn.Signature()
	switch t := source.ParamType(sig, i).Underlying().(type) {
	case *types.Interface:
		if strings.HasPrefix(fn.Name(), "Decode") || strings.HasPrefix(fn.Name(), "Unmarshal") {
			return true
		}
		return t.NumMethods() > 0 && source.Path(fn) != "errors" && source.Path(fn) != "container/heap"
	case *types.Slice:
		return sig.Recv() != nil && strings.HasPrefix(fn.Name(), "Read")
	}
	return false
}

// pointsToGlobal reports whether v is the address of a package variable, which
// is handed out, as to flag.IntVar, in order to be written through.
func pointsToGlobal(v value) bool {
	return isPointer(typeOf(v)) && slices.ContainsFunc(v.targets(), func(p *Place) bool { return p.cell().Step == Global })
}

// opaque runs a call of which nothing is known. The signature may be nil.
func (u *unseen) opaque(sig *types.Signature, args []value) []value {
	for _, t := range u.order.turns {
		t.loop.callsOut = true
	}
	u.inspect(args)
	args = append(slices.Clip(args), u.callBack(args))
	u.touch(args...)
	return u.results(sig, args)
}

// inspect reads all that values refer to, in order.
func (u *unseen) inspect(values []value) {
	places := u.mem.reach(values...)
	u.order.useOrder(places, "it hands on a list that is not sorted")
	u.readAll(places)
}

func (u *unseen) readAll(places []*Place) {
	u.tell(func(c client) { c.read(children(places, step{kind: Beyond})) })
}

// quote is inspect for the making of an error, which may list things in a map's
// order as long as it is only returned. The result carries that order.
func (u *unseen) quote(values []value) value {
	places, text := u.mem.reach(values...), u.mem.allocate("text", value{})
	u.order.inherit(places, text)
	u.readAll(places)
	return pointerTo(text)
}

// edit writes what v points to and, if deep is set, all beyond that.
func (u *unseen) edit(how effect, v value, deep bool) {
	targets := v.targets()
	made := slices.ContainsFunc(targets, func(p *Place) bool { return p.Step == Made })
	for _, p := range targets {
		if !deep && made && p.Step == Beyond {
			continue // what a foreign value, such as a bytes.Reader, was made from
		}
		if !deep {
			u.storeAs(how, []*Place{p}, u.mem.peek(p).join(unknown), nil, Set)
			continue
		}
		for _, q := range u.mem.reach(pointerTo(p)) {
			u.storeAs(how, []*Place{q.child(step{kind: Beyond})}, unknown, nil, Set)
		}
	}
}

// touch lets all that values refer to be written, and come to refer to each other.
func (u *unseen) touch(values ...value) {
	all := u.mem.anything(values...)
	u.store(all.targets(), all, nil, Touch)
}

// results returns values that are new, or refer to what args do.
func (u *unseen) results(sig *types.Signature, args []value) []value {
	n := 2 // for a call that a type error hides
	if sig != nil {
		n = sig.Results().Len()
		if !slices.ContainsFunc(slices.Collect(sig.Results().Variables()), func(v *types.Var) bool { return holdsRefs(u.code.p, v.Type()) }) {
			return slices.Repeat([]value{unknown}, n)
		}
	}
	values := slices.Repeat([]value{u.result(resultTag, args)}, n)
	for i := 1; i < n && u.apart != nil; i++ {
		values[i] = u.result(resultTag+strconv.Itoa(i), args)
	}
	return values
}

func (u *unseen) result(tag string, args []value) value {
	made := u.mem.allocate(tag, unknown)
	v := u.mem.anything(args...).join(pointerTo(made))
	u.mem.poke(made, v, false)
	return v
}

const resultTag = "result"

// isResult reports whether p is in what unseen code has made. One place stands for all
// the objects in that.
func (p *Place) isResult() bool { return strings.HasPrefix(p.Root.origin.tag, resultTag) }

// callBack lets foreign code call the functions that it was given.
// It returns what they return.
func (u *unseen) callBack(args []value) (returned value) {
	funcs := slices.DeleteFunc(u.mem.reach(args...), func(p *Place) bool { return p.fn == nil || p.fn.running })
	if len(funcs) == 0 {
		return returned
	}
	turns := len(u.order.turns)
	consumer := u.calls.native("consumer", func([]value) []value {
		u.order.faultSince(turns, "it hands the sequence to code that cannot be checked")
		return nil
	})
	consumer.refs[0].place.fn.running = true // so that it is not called back itself
	u.mem.repeat(func() {
		for _, p := range funcs {
			p.fn.running = true
			arg := u.mem.data(u.mem.anything(args...)).join(consumer)
			results := u.calls.callValue(pointerTo(p), nil, slices.Repeat([]value{arg}, 4)...)
			returned = returned.join(u.mem.anything(results...))
			p.fn.running = false
		}
	})
	return returned
}

// callImplied runs the user's methods that fn can call on its arguments.
func (u *unseen) callImplied(fn *types.Func, args []value) {
	for i, arg := range args {
		for _, t := range arg.types {
			calls := slices.DeleteFunc(source.Implied(fn, i, t), func(d source.Dispatch) bool {
				return source.Needless(fn, d.Name) && !u.code.p.IsFrozen()
			})
			if source.FullName(fn) == "container/heap.Push" && len(arg.types) == 1 {
				// It pushes once and never pops, so the item is known to stay in the heap.
				if at := slices.IndexFunc(calls, func(d source.Dispatch) bool { return d.Name == "Push" }); at >= 0 {
					u.impliedCall(calls[at], t, args, i)()
				}
				calls = slices.DeleteFunc(calls, func(d source.Dispatch) bool { return d.Name == "Push" || d.Name == "Pop" })
			}
			for _, d := range calls {
				u.mem.repeat(u.impliedCall(d, t, args, i))
			}
		}
	}
}

// impliedCall returns a call of a method on args[i], of type t, or on a part of it.
func (u *unseen) impliedCall(d source.Dispatch, t types.Type, args []value, i int) func() {
	if method := d.Method(d.On); d.Dynamic() || method == nil || !u.code.p.Owns(method) && !u.code.p.Unverified(method) && source.Path(method) != "sort" {
		return func() {}
	}
	recv := args[i]
	if d.On != t {
		recv = u.mem.anything(recv)
	}
	others := u.mem.anything(args...)
	if len(args) == 2 && (d.Name == "Push" || !u.code.p.IsVerified()) {
		others = args[1-i] // heap.Push hands its argument on as it is
	}
	return func() { u.calls.callOn(recv, d.On, d.Pkg, d.Name, []value{others, others}) }
}
