package wire

import (
	"reflect"
	"runtime"
	"strings"
)

// MakeForCall puts an empty map in a field that is nil. It returns a function that sets the
// field back to nil if it still holds that map, and the map is still empty.
func MakeForCall[M ~map[K]V, K comparable, V any](field *M) (restore func()) {
	made := M{}
	*field = made
	return func() {
		if len(made) == 0 && reflect.ValueOf(*field).UnsafePointer() == reflect.ValueOf(made).UnsafePointer() {
			*field = nil
		}
	}
}

// RetryWithMap makes a call. If that writes to a nil map while the field is nil, it makes
// the call again under [MakeForCall]. The call must have changed nothing by then, which is
// known only if its source is verified.
func RetryWithMap[M ~map[K]V, K comparable, V any](field *M, verified bool, call func()) {
	if *field == nil && verified {
		defer func() {
			switch p := recover(); {
			case *field == nil && isNilMapWrite(p):
				defer MakeForCall(field)()
				call()
			case p != nil:
				panic(p)
			}
		}()
	}
	call()
}

// isNilMapWrite reports whether a panic's value comes from an assignment to an entry of a nil map.
func isNilMapWrite(value any) bool {
	err, ok := value.(runtime.Error)
	return ok && strings.HasSuffix(err.Error(), "assignment to entry in nil map")
}

// KeepNil is for syncgen's own use. It returns a function like makeMaps that also
// leaves alone the state's map fields for which keep is true, given their Go names.
func KeepNil[S any](makeMaps func(state *S), keep func(field string) bool) func(state *S) {
	var kept []int
	for field := range reflect.TypeFor[S]().Fields() {
		if field.Type.Kind() == reflect.Map && keep(field.Name) {
			kept = append(kept, field.Index[0])
		}
	}
	if len(kept) == 0 {
		return makeMaps
	}
	return func(state *S) {
		for _, i := range kept {
			if field := fieldOf(reflect.ValueOf(state).Elem(), i); field.IsNil() {
				defer field.SetZero()
			}
		}
		makeMaps(state)
	}
}
