package wire

import (
	"fmt"
	"reflect"
)

// A Cloner makes deep copies. The zero value is ready to use. After an error
// the copy is incomplete, but still shares nothing with the original.
type Cloner struct {
	descent
	// copies holds the copies made so far of the referents that lie fewer than
	// memoDepth levels down. Each of those is copied only once.
	copies    map[referent]any
	memoDepth int
	// excerpt, if set, is being taken. Every Clone function then does nothing.
	excerpt *Excerpt
}

// A referent is what a pointer, slice or map of some type refers to.
type referent struct {
	span
	typ reflect.Type
}

// Err returns the first error.
func (c *Cloner) Err() error { return c.err }

// BeginRollback is for syncgen's own use. It readies c to restore the footprints of
// many calls from one state, so that a place that several of them name is copied once.
func (c *Cloner) BeginRollback() { *c = Cloner{memoDepth: 1} }

// descend starts on a copy of the referent of *p, which lies at s. If it reports
// true, the caller makes the copy, and then calls leave. Otherwise *p is final.
func descend[T any](c *Cloner, p *T, s span) bool {
	if c.excerpt != nil {
		return false
	}
	if c.depth < c.memoDepth {
		if made, ok := c.copies[referent{s, reflect.TypeFor[T]()}]; ok {
			*p = made.(T)
			return false
		}
	}
	*p = *new(T)
	return c.enter(s)
}

// remember follows a successful descend, and names the copy of the referent at s.
func remember[T any](c *Cloner, s span, made T) {
	if c.depth <= c.memoDepth {
		c.keep(referent{s, reflect.TypeFor[T]()}, made)
	}
}

// rememberValue is remember for values known only by reflection.
func (c *Cloner) rememberValue(src, made reflect.Value) {
	if c.depth <= c.memoDepth {
		c.keep(referent{valueSpan(src), src.Type()}, made.Convert(src.Type()).Interface())
	}
}

func (c *Cloner) keep(original referent, made any) {
	if c.copies == nil {
		c.copies = map[referent]any{}
	}
	if original.size > 0 { // Empty ones may have one address and yet differ in length.
		c.copies[original] = made
	}
}

// Copy returns a deep copy of a method's argument or result. The method's
// signature has no room for failure, so on a cycle or a failed marshalling method
// it panics with an error that names the path.
func Copy[T any](v T, clone func(*Cloner, *T)) T {
	job := &struct {
		Cloner
		v T
	}{v: v}
	clone(&job.Cloner, &job.v)
	if job.err != nil {
		job.v = v
		panic(fmt.Errorf("syncgen: cannot copy a value: %w", locate(&job.v, job.err)))
	}
	return job.v
}
