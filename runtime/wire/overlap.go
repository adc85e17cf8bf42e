package wire

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
)

// A method works on separate copies of its arguments. If two of them share memory that it
// writes, as in Transfer(a, a), it could not give the plain struct's answer, so the call fails.

// An Arg is the memory that one argument refers to.
type Arg struct {
	name       string
	plan       *plan
	value      reflect.Value
	writeDepth int
	via        []string
}

// ArgOf describes an argument, in which the method writes what lies behind at most
// writeDepth pointers, maps and slices. Of a message's fields, only those in via lead there.
func ArgOf[Home, T any](name string, arg T, writeDepth int, via ...string) Arg {
	return Arg{name, planFor[Home, T](), reflect.ValueOf(&arg).Elem(), writeDepth, via}
}

// RefuseOverlap fails if the arguments that e has encoded share memory that is written.
func (e *Encoder) RefuseOverlap(args ...Arg) {
	if e.err == nil {
		e.err = overlap(args)
	}
}

// MustNotOverlap is [Encoder.RefuseOverlap] for a read, which has no error to return.
func MustNotOverlap(args ...Arg) {
	if err := overlap(args); err != nil {
		panic(fmt.Errorf("syncgen: %w", err))
	}
}

// A memoryRange is the memory behind one pointer, map or slice.
type memoryRange struct {
	start, end uintptr
	arg        string
	written    bool
}

func overlap(args []Arg) error {
	deepest := slices.MaxFunc(args, func(a, b Arg) int { return cmp.Compare(a.writeDepth, b.writeDepth) }).writeDepth
	var ranges []memoryRange
	for _, arg := range args {
		spared := map[route]bool{}
		written := []bool{true} // for the argument, and each reference on the way to this one
		arg.plan.eachReference(0, 1, arg.value, func(ref reference, depth int) bool {
			written = append(written[:depth], written[depth-1] && depth <= arg.writeDepth && !spared[ref.at])
			if message := ref.plan.opened(); message != ref.plan && written[depth] {
				for _, f := range message.elem.fields {
					spared[ref.at.index(0).field(f.name)] = !slices.Contains(arg.via, f.name)
				}
			}
			if start, size := ref.value.Pointer(), referentSize(ref.value); size > 0 {
				ranges = append(ranges, memoryRange{start, start + size, arg.name, written[depth]})
			}
			return depth <= deepest // This also ends a cycle.
		})
	}
	slices.SortStableFunc(ranges, func(a, b memoryRange) int { return cmp.Compare(a.start, b.start) })
	var furthest, furthestWritten memoryRange
	for _, x := range ranges {
		other := furthestWritten
		if x.written {
			other = furthest
		}
		if x.start < other.end {
			return overlapError(other.arg, x.arg)
		}
		if x.end > furthest.end {
			furthest = x
		}
		if x.written {
			furthestWritten = x
		}
	}
	return nil
}

func overlapError(first, second string) error {
	who := fmt.Sprintf("the arguments %s and %s", first, second)
	if first == second {
		who = "two parts of the argument " + first
	}
	return fmt.Errorf("%s share memory that the method writes, and it would get two copies; pass separate values", who)
}

func referentSize(ref reflect.Value) uintptr {
	switch ref.Kind() {
	case reflect.Pointer:
		return ref.Type().Elem().Size()
	case reflect.Slice:
		return uintptr(ref.Len()) * ref.Type().Elem().Size()
	}
	return 1 // A map can only be shared whole.
}
