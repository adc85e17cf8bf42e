package wire

import "reflect"

// A pool lends variables of any type. One call after another tends to ask for the same
// types in the same order, and then allocates none.
type pool struct {
	variables []variable
	lent      int
}

type variable struct {
	plan  *plan
	value reflect.Value
}

// A pool keeps this many variables, and looks this far for one of the right type.
const poolSize, poolSearch = 64, 8

// get returns a zero variable, which is the caller's until the next release.
func (o *pool) get(p *plan) reflect.Value {
	if i := o.lent; i < len(o.variables) && o.variables[i].plan == p {
		o.lent++
		return o.variables[i].value
	}
	if o.lent == poolSize {
		return reflect.New(p.typ).Elem()
	}
	i, end := o.lent, min(o.lent+poolSearch, len(o.variables))
	for i < end && o.variables[i].plan != p {
		i++
	}
	if i == end {
		i = min(len(o.variables), poolSize-1)
		o.variables = append(o.variables[:i], variable{p, reflect.New(p.typ).Elem()})
	}
	o.variables[i], o.variables[o.lent] = o.variables[o.lent], o.variables[i]
	o.lent++
	return o.variables[o.lent-1].value
}

// copyOf returns a variable that holds a shallow copy of v.
func (o *pool) copyOf(p *plan, v reflect.Value) reflect.Value {
	dst := o.get(p)
	p.assign(dst, v)
	return dst
}

// lookup returns a variable that holds an entry of the map m, or the zero Value if the key is
// absent. Both must be addressable.
func (o *pool) lookup(p *plan, m, key reflect.Value) reflect.Value {
	if p.mapCode != nil {
		return p.mapCode.lookup(o, p, m, key)
	}
	found := m.MapIndex(key)
	if !found.IsValid() {
		return found
	}
	dst := o.get(p.elem)
	dst.Set(found)
	return dst
}

// release takes back every variable, and lets go of what they refer to.
func (o *pool) release() { o.takeBack(0) }

// takeBack is release for all but the first keep variables.
func (o *pool) takeBack(keep int) {
	for _, v := range o.variables[keep:o.lent] {
		v.value.SetZero()
	}
	o.lent = keep
}

// copyOf returns an addressable, shallow copy of v.
func copyOf(v reflect.Value) reflect.Value {
	dst := reflect.New(v.Type()).Elem()
	dst.Set(v)
	return dst
}

// assign is dst = src for two addressable values, but for the mutexes in them.
func (p *plan) assign(dst, src reflect.Value) {
	switch {
	case p.bitwise == 8: // Most counters are such, and are spared reflection's checks.
		*as[[8]byte](dst) = *as[[8]byte](src)
	case p.guarded:
		assign(dst, src)
	default:
		dst.Set(src)
	}
}

// emptied returns s without its elements. It keeps the memory unless that is much.
func emptied[E any](s []E) []E {
	if len(s) == 0 {
		return s
	}
	if cap(s) > 1024 {
		return nil
	}
	clear(s)
	return s[:0]
}
