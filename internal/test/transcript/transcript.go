// Package transcript runs tests that are written as dialogues. In a file, a line that
// begins with "> " is a command, the lines after it are what it must print, and one that
// begins with "#" is a comment. "-- NAME" begins another test.
//
// To rewrite the output after a change, run the tests with -update, and read the diff.
package transcript

import (
	"flag"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the transcripts' output")

// Run runs the transcripts in a file. begin is called for each, and returns its interpreter.
func Run(t *testing.T, path string, begin func(t *testing.T) (interpret func(words []string) (output []string))) {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	sections := strings.Split(string(data), "\n-- ")
	for i := 1; i < len(sections); i++ {
		name, _, _ := strings.Cut(sections[i], "\n")
		t.Run(name, func(t *testing.T) {
			got := replay(sections[i], begin(t))
			if *update {
				sections[i] = got
			} else if got != sections[i] {
				t.Errorf("got:\n%s\nwant:\n%s", got, sections[i])
			}
		})
	}
	if *update {
		if err := os.WriteFile(path, []byte(strings.Join(sections, "\n-- ")), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func replay(section string, interpret func([]string) []string) string {
	var out []string
	for i, line := range strings.Split(section, "\n") {
		if command, ok := strings.CutPrefix(line, "> "); ok {
			out = append(append(out, line), interpret(strings.Fields(command))...)
		} else if i == 0 || line == "" || strings.HasPrefix(line, "#") {
			out = append(out, line)
		}
	}
	return strings.Join(out, "\n")
}
