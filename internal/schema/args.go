package schema

import (
	"errors"
	"fmt"
	"strings"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/stack"
)

// CheckArgs reports whether reader loses nothing by skipping the parts of a
// logged call that it does not know. That is so if each of them, be it a trailing
// argument or a field at any depth, is zero or is a field that reader has dropped.
// Otherwise the error names the first one that is not.
//
// Only a value's type tells whether it is zero, hence the writer's schema.
func CheckArgs(writer, reader *State, id string, args []byte) error {
	wrote, reads := writer.Update(id), reader.Update(id)
	switch {
	case reads == nil && reader.Drops(id):
		return nil
	case reads == nil:
		return fmt.Errorf("update %s is not in the code", id)
	case wrote == nil:
		return fmt.Errorf("update %s is not in its writer's schema", id)
	}
	c := argChecker{Reader: cbor.NewReader(args)}
	n := c.Array()
	if n > len(wrote.Params) {
		return fmt.Errorf("%s is not in its writer's schema", paramPath(id, len(wrote.Params)))
	}
	for i := range n {
		c.check(paramPath(id, i), wrote.Params[i], paramAt(*reads, i))
	}
	if c.lost != nil {
		return c.lost
	}
	if err := c.End(); err != nil {
		return fmt.Errorf("arguments of %s: %w", id, err)
	}
	return nil
}

type argChecker struct {
	cbor.Reader
	path     []string
	lost     error
	pointers Progress
}

// check reads one value. If reads is nil, the value must be zero.
func (c *argChecker) check(step string, wrote, reads *Type) {
	c.path = append(c.path, step)
	switch {
	case c.Err() != nil:
	case wrote == nil:
		c.lose("is not in its writer's schema")
	case reads == nil:
		// A field that is absent decodes with its maps empty, an argument with them nil.
		if !isZero(&c.Reader, wrote, len(c.path) > 1, 0) && c.Err() == nil {
			c.lose("is set, and is not in the code")
		}
	case wrote.Kind != reads.Kind || wrote.IsBytes():
		c.Raw() // it holds nothing to skip, or else decoding has failed on it
	case len(c.path)%stack.Levels == 0:
		stack.Fresh(func() { c.enter(wrote, reads) })
	default:
		c.enter(wrote, reads)
	}
	c.path = c.path[:len(c.path)-1]
}

func (c *argChecker) enter(wrote, reads *Type) {
	switch wrote.Kind {
	case Pointer:
		if Deref(&c.Reader) && c.pointers.Pass(&c.Reader) {
			c.check("", wrote.Elem, reads.Elem)
		}
	case OneOf, Any:
		switch name, ok := ReadCase(&c.Reader); {
		case !ok:
		case reads.Case(name) != nil:
			c.check(wrote.Kind.step(name), wrote.Case(name), reads.Case(name))
		case reads.DropsCase(name):
			c.Raw()
		default:
			c.lose("holds the case " + name + ", which is not in the code")
		}
	case Array, Slice:
		if !c.Null() {
			for range c.Array() {
				c.check("[]", wrote.Elem, reads.Elem)
			}
		}
	case Map:
		if !c.Null() {
			for range c.Map() {
				c.check("[key]", wrote.Key, reads.Key)
				c.check("[]", wrote.Elem, reads.Elem)
			}
		}
	case Struct:
		for range c.Map() {
			if name := c.Text(); reads.Field(name) == nil && reads.Drops(name) {
				c.Raw()
			} else {
				c.check("."+name, wrote.Field(name), reads.Field(name))
			}
		}
	default:
		c.Raw()
	}
}

func (c *argChecker) lose(why string) {
	c.lost = errors.New(strings.Join(c.path, "") + " " + why)
	c.Fail(c.lost)
}
