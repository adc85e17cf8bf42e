package wire

import "reflect"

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
