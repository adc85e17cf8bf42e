package evolvetest

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/syncgen/syncgen/internal/test/scripttest"
)

const (
	evolveScripts = "../../../testdata/evolve"
	evolvePage    = "../../../docs/evolving.md"
)

// TestEvolve runs scripts that build several versions of one package as separate
// binaries, and run them on one folder. They have these commands too:
//
//	generate SOURCE...  make the sources the package's code, and run syncgen
//	build NAME CALL     build ./NAME, whose main is a CALL of driver/driver.go
//	prints LINE...      standard output was exactly these lines
//
// A source is Go without its package clause and imports: a file of the script, or
// doc/LABEL for the block of that label in docs/evolving.md.
func TestEvolve(t *testing.T) {
	recipes := readRecipes(t)
	driver := readFile(t, filepath.Join(evolveScripts, "driver", "driver.go"))

	params := scripttest.Params(t, evolveScripts)
	params.Cmds = map[string]func(*testscript.TestScript, bool, []string){
		"generate": func(ts *testscript.TestScript, neg bool, sources []string) {
			var code strings.Builder
			for _, name := range sources {
				if recipe, ok := recipes[name]; ok {
					code.WriteString(recipe)
				} else {
					code.WriteString(ts.ReadFile(name))
				}
			}
			ts.Check(os.RemoveAll(ts.MkAbs("main.go")))
			ts.Check(os.RemoveAll(ts.MkAbs("driver.go")))
			writeFile(ts, "state.go", withImports(code.String()))
			if err := ts.Exec("syncgen"); neg != (err != nil) {
				ts.Fatalf("syncgen's error is %v", err)
			}
		},
		"build": func(ts *testscript.TestScript, _ bool, args []string) {
			writeFile(ts, "driver.go", driver)
			writeFile(ts, "main.go", "package main\n\nfunc main() { "+args[1]+" }\n")
			ts.Check(ts.Exec("go", "build", "-ldflags=-s -w", "-o", args[0]+ts.Getenv("exe")))
		},
		"prints": func(ts *testscript.TestScript, _ bool, lines []string) {
			if got, want := ts.ReadFile("stdout"), strings.Join(lines, "\n")+"\n"; got != want {
				ts.Fatalf("got\n%swant\n%s", got, want)
			}
		},
	}
	testscript.Run(t, params)
}

// TestEveryRecipeRuns keeps the page from having code that no script uses.
func TestEveryRecipeRuns(t *testing.T) {
	recipes := readRecipes(t)
	if blocks := strings.Count(readFile(t, evolvePage), "```go\n"); blocks != len(recipes) {
		t.Errorf("%d blocks of Go have %d labels", blocks, len(recipes))
	}
	scripts, err := filepath.Glob(filepath.Join(evolveScripts, "*.txtar"))
	if err != nil {
		t.Fatal(err)
	}
	for _, script := range scripts {
		for line := range strings.Lines(readFile(t, script)) {
			if sources, ok := strings.CutPrefix(line, "generate "); ok {
				for name := range strings.FieldsSeq(sources) {
					delete(recipes, name)
				}
			}
		}
	}
	for name := range recipes {
		t.Errorf("no script uses %s", name)
	}
}

func readRecipes(t *testing.T) map[string]string {
	recipes := make(map[string]string)
	block := regexp.MustCompile("(?s)<!-- test: (\\w+) -->\n```go\n(.*?)```")
	for _, match := range block.FindAllStringSubmatch(readFile(t, evolvePage), -1) {
		recipes["doc/"+match[1]] = match[2]
	}
	return recipes
}

// withImports makes a file of declarations.
func withImports(code string) string {
	file := "package main\n"
	for _, path := range []string{
		"context", "errors", "net/netip", "strconv",
		"github.com/syncgen/syncgen/runtime", "github.com/syncgen/syncgen/runtime/segment",
	} {
		if regexp.MustCompile(`\b` + filepath.Base(path) + `\.[A-Z]`).MatchString(code) {
			file += "import " + strconv.Quote(path) + "\n"
		}
	}
	return file + "\n" + code
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")))
}

func writeFile(ts *testscript.TestScript, name, text string) {
	ts.Check(os.WriteFile(ts.MkAbs(name), []byte(text), 0o666))
}
