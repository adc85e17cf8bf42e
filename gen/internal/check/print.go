package check

import (
	"go/ast"
	"go/constant"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// printed flags the operands of a fmt call that print as addresses, or with the name of a zone.
func (s *scan) printed(call *ast.CallExpr) {
	fn, _ := typeutil.Callee(s.info, call).(*types.Func)
	printer := printerOf(s.p, fn, nil)
	if printer == nil || call.Ellipsis.IsValid() {
		return
	}
	first := min(fn.Signature().Params().Len()-1, len(call.Args))
	var verbs map[int]string
	if strings.HasSuffix(printer.Name(), "f") && first > 0 {
		if format := s.info.Types[call.Args[first-1]].Value; format != nil && format.Kind() == constant.String {
			verbs = verbsOf(constant.StringVal(format))
		}
	}
	for i, operand := range call.Args[first:] {
		// The text of an error is seldom stored, so there only %p counts.
		if verbs[i] == "p" || verbs[i] != "T" && printer.Name() != "Errorf" && showsAddress(s.typeOf(operand), true, nil) {
			s.flag(operand, address, qualified(printer))
		} else if verbs[i] != "T" && printer.Name() != "Errorf" && s.mayHaveLostZone(operand) {
			s.flag(operand, zoneName, qualified(printer))
		}
	}
}

// printerOf returns the function of fmt that formats fn's variadic arguments:
// fn itself, or the one that it passes them on to.
func printerOf(p *source.Program, fn *types.Func, seen []*types.Func) *types.Func {
	if fn == nil || !fn.Signature().Variadic() || slices.Contains(seen, fn) {
		return nil
	}
	if source.Path(fn) == "fmt" && !strings.Contains(strings.ToLower(fn.Name()), "scan") {
		return fn
	}
	d := p.Decl(fn)
	if d == nil {
		return nil
	}
	params := fn.Origin().Signature().Params()
	for n := range ast.Preorder(d.Code()) {
		call, ok := n.(*ast.CallExpr)
		if !ok || !call.Ellipsis.IsValid() {
			continue
		}
		if id, _ := call.Args[len(call.Args)-1].(*ast.Ident); d.Info.Uses[id] == params.At(params.Len()-1) {
			next, _ := typeutil.Callee(d.Info, call).(*types.Func)
			if printer := printerOf(p, next, append(seen, fn)); printer != nil {
				return printer
			}
		}
	}
	return nil
}

var directive = regexp.MustCompile(`%([-+# \d.*]*)(?:\[(\d+)\])?([a-zA-Z%])`)

// verbsOf returns the verb for each operand of a format.
func verbsOf(format string) map[int]string {
	verbs := map[int]string{}
	next := 0
	for _, m := range directive.FindAllStringSubmatch(format, -1) {
		next += strings.Count(m[1], "*")
		if n, err := strconv.Atoi(m[2]); err == nil {
			next = n - 1
		}
		if m[3] != "%" {
			verbs[next] = m[3]
			next++
		}
	}
	return verbs
}

// showsAddress reports whether fmt prints an address for a value of type t.
// It follows a pointer only at the top, and only to something composite.
func showsAddress(t types.Type, top bool, within []types.Type) bool {
	return !source.Prints(t) && partsShowAddress(t, top, within)
}

func partsShowAddress(t types.Type, top bool, within []types.Type) bool {
	if slices.Contains(within, t) {
		return false
	}
	within = append(within, t)
	switch t := t.Underlying().(type) {
	case *types.Signature, *types.Chan:
		return true
	case *types.Pointer:
		switch t.Elem().Underlying().(type) {
		case *types.Struct, *types.Slice, *types.Array, *types.Map:
			return !top || partsShowAddress(t.Elem(), false, within)
		}
		return true
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(field *types.Var) bool {
			if field.Exported() {
				return showsAddress(field.Type(), false, within)
			}
			return partsShowAddress(field.Type(), false, within) // fmt cannot call its methods
		})
	case interface{ Elem() types.Type }:
		return showsAddress(t.Elem(), false, within)
	}
	return false
}
