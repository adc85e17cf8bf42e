package directive

import (
	"go/parser"
	"go/token"
	"reflect"
	"strings"
	"testing"
)

var valid = map[string]*Directive{
	"//syncgen:state":                        {Verb: State},
	"//syncgen:state\tversion=2  id=a/b.c ":  {Verb: State, ID: "a/b.c", Version: 2},
	"//syncgen:update retired id=入金":         {Verb: Update, ID: "入金", Retired: true},
	"//syncgen:read // a remark":             {Verb: Read},
	"//syncgen:state format=2":               {Verb: State},
	"//syncgen:oneof A *B old=p.C[int,bool]": {Verb: OneOf, Names: []string{"A", "*B", "old=p.C[int,bool]"}},
	"//syncgen:local // a hook":              {Verb: Local},
	"//syncgen:migrate":                      {Verb: Migrate},
	`//syncgen:dropped A "b, c" d // in v2`:  {Verb: Dropped, Names: []string{"A", "b, c", "d"}},
	`//syncgen:allow see "notes, version=0`:  {Verb: Allow},
	"// syncgen: a generator":                nil,
	"// syncgen:read marks a method":         nil,
	"//\t//syncgen:state":                    nil,
	"// Use //syncgen:state on your struct.": nil,
	"//syncgen state is shared":              nil,
	"//go:generate syncgen":                  nil,
}

var invalid = map[string]string{
	"//syncgen:":                     "unknown directive",
	"//syncgen:State":                "unknown directive",
	"//syncgen:state id=":            "bad id",
	`//syncgen:state id="a"`:         "bad id",
	"//syncgen:state id=a id=b":      "repeated",
	"//syncgen:state version=-1":     "bad version",
	"//syncgen:state retired":        "unknown or repeated",
	"//syncgen:update version=2":     "write //syncgen:update [id=X] [retired]",
	"//syncgen:read id=a":            "write //syncgen:read",
	"//syncgen:dropped":              "nothing is named",
	"//syncgen:dropped A, B":         "separate names with spaces",
	`//syncgen:dropped "A`:           "bad name",
	"//syncgen:state format=3":       "unknown or repeated argument",
	"//syncgen:state format=1":       "remove format=1",
	"//syncgen:oneof A, B":           "separate types with spaces",
	"//syncgen:oneof old=":           "bad case",
	"//syncgen:derived index":        "write //syncgen:derived",
	"//syncgen:allow":                "needs a reason",
	"// syncgen:update id=A":         "write //syncgen:update id=A, with no space",
	"//   syncgen:update":            "not a directive",
	"//syncgen: update":              "not a directive",
	"//syncgen: update retierd":      "not a directive",
	"//syncgen update id=A":          "write //syncgen:update id=A, with a colon",
	"//Syncgen:update":               "not a directive",
	"///syncgen:update":              "not a directive",
	"/* syncgen:read */":             "write //syncgen:read,",
	"// syncgen:updaet":              "not a directive",
	"// syncgen:allow ties are fine": "not a directive",
}

func TestParse(t *testing.T) {
	for comment, want := range valid {
		if got, err := Parse(comment); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v", comment, got, err, want)
		}
	}
	for comment, want := range invalid {
		if got, err := Parse(comment); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %+v, %v; want an error with %q", comment, got, err, want)
		}
	}
}

// FuzzScan checks that no comment that begins like a directive is ignored, and
// that a fault takes one line.
func FuzzScan(f *testing.F) {
	for comment := range valid {
		f.Add(comment)
	}
	for comment := range invalid {
		f.Add(comment)
	}
	f.Fuzz(func(t *testing.T, comment string) {
		file, err := parser.ParseFile(token.NewFileSet(), "", "package p\n\n"+comment+"\ntype T struct{}", parser.ParseComments)
		if err != nil {
			return
		}
		uses, faults := Scan(file)
		if strings.HasPrefix(comment, prefix) && !strings.Contains(comment, "\n") && len(uses)+len(faults) != 1 {
			t.Errorf("got %v and %v", uses, faults)
		}
		for _, fault := range faults {
			if strings.Contains(fault.Message, "\n") {
				t.Errorf("message %q", fault.Message)
			}
		}
	})
}
