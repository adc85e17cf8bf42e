package admin

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/invoke"
	"github.com/syncgen/syncgen/internal/render"
)

func (s *session) methods(context.Context, []string) error {
	for _, m := range s.Methods {
		kind := "read"
		if m.Update != "" {
			kind = "update"
		}
		if !s.JSON {
			s.Printf("%-7s %s\n", kind, s.signature(m))
			continue
		}
		var params, results []string
		for i, p := range m.Params {
			params = append(params, fmt.Sprintf(`{"name":%s,"type":%s}`, render.JSONString(p.Name), render.JSONString(s.paramType(m, i))))
		}
		for _, t := range m.Results {
			results = append(results, render.JSONString(s.Program.Name(t)))
		}
		s.Printf(`{"name":%s,"kind":%q,"params":[%s],"results":[%s]}`+"\n",
			render.JSONString(m.Name), kind, strings.Join(params, ","), strings.Join(results, ","))
	}
	return nil
}

func (s *session) signature(m *invoke.Method) string {
	var params, results []string
	for i, p := range m.Params {
		params = append(params, p.Name+" "+s.paramType(m, i))
	}
	for _, t := range m.Results {
		results = append(results, s.Program.Name(t))
	}
	returns := strings.Join(results, ", ")
	if len(results) > 1 {
		returns = "(" + returns + ")"
	}
	return strings.TrimSpace(m.Name + "(" + strings.Join(params, ", ") + ") " + returns)
}

func (s *session) paramType(m *invoke.Method, i int) string {
	if m.Variadic && i == len(m.Params)-1 {
		return "..." + s.Program.Name(m.Params[i].Declared.Elem())
	}
	return s.Program.Name(m.Params[i].Declared)
}

func (s *session) call(ctx context.Context, operands []string) error {
	m, err := s.findMethod(operands[0])
	if err != nil {
		return err
	}
	call, err := s.parseCall(m, operands[1:])
	if err != nil {
		return err
	}
	if err := s.Refresh(ctx); err != nil {
		return err
	}
	out := s.Call(ctx, call)
	if out.Err != nil {
		return fmt.Errorf("%s: %w", m.Name, out.Err)
	}

	texts := make([]string, len(out.Results))
	for i, result := range out.Results {
		texts[i] = s.describeResult(result)
	}
	switch {
	case s.JSON && len(texts) != 1:
		s.Printf("[%s]\n", strings.Join(texts, ","))
	case len(texts) == 0:
		s.Printf("ok\n")
	default:
		s.Printf("%s\n", strings.Join(texts, "\n"))
	}
	return nil
}

// describeResult cannot fail, since an error would say that the call did not happen.
func (s *session) describeResult(result reflect.Value) string {
	v, err := s.Program.ValueOf(result)
	if err != nil {
		return render.JSONString(fmt.Sprintf("(a result that cannot be shown: %v)", err))
	}
	return v.Text(s.Style(render.Indented))
}

func (s *session) findMethod(name string) (*invoke.Method, error) {
	var names []string
	for _, m := range s.Methods {
		switch names = append(names, m.Name); {
		case m.Name != name:
		case m.Unusable != nil:
			return nil, fmt.Errorf("%s cannot be called from here: %w", m.Name, m.Unusable)
		default:
			return m, nil
		}
	}
	return nil, fmt.Errorf("there is no method %q; there are: %s", name, strings.Join(names, ", "))
}

func (s *session) parseCall(m *invoke.Method, words []string) (invoke.Call, error) {
	call, fixed := invoke.Call{Method: m}, len(m.Params)
	if m.Variadic {
		fixed--
	}
	if len(words) < fixed || len(words) > fixed && !m.Variadic {
		return call, fmt.Errorf("%s cannot take %s; its signature is %s", m.Name, cli.Count(len(words), "argument"), s.signature(m))
	}
	for i, p := range m.Params {
		var (
			arg render.Value
			err error
		)
		if i < fixed {
			arg, err = render.ParseWord(p.Type, words[i])
		} else {
			arg, err = parseRest(p.Type, words[i:])
		}
		if call.Args = append(call.Args, arg.Data); err == nil {
			_, err = s.Arguments(call) // a type's own methods may still refuse it
		}
		if err != nil {
			return call, fmt.Errorf("%s: parameter %s (%s): %w", m.Name, p.Name, s.paramType(m, i), err)
		}
	}
	return call, nil
}

// parseRest reads the arguments of a variadic parameter into its slice.
func parseRest(slice render.Type, words []string) (render.Value, error) {
	if len(words) == 0 {
		return render.Value{Type: slice, Data: []byte{cbor.Null}}, nil
	}
	elements := slices.Clone(words)
	for i, word := range words {
		element, err := render.ParseWord(slice.Elem(), word)
		if err != nil {
			return element, err
		}
		elements[i] = element.Text(render.Exact)
	}
	return render.Parse(slice, "["+strings.Join(elements, ",")+"]")
}
