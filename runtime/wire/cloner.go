package wire

import "fmt"

// A Cloner makes deep copies. The zero value is ready to use. After an error
// the copy is incomplete, but still shares nothing with the original.
type Cloner struct{ descent }

// Err returns the first error.
func (c *Cloner) Err() error { return c.err }

// descend starts on a copy of the referent of *p, which lies at s. If it reports
// true, the caller makes the copy, and then calls leave. Otherwise *p is nil.
func descend[T any](c *Cloner, p *T, s span) bool {
	*p = *new(T)
	return c.enter(s)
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
