package doctest

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func page(t *testing.T, name string) string {
	t.Helper()
	data, err := fs.ReadFile(os.DirFS(root), name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

type block struct{ language, text string }

var (
	fenced  = regexp.MustCompile("(?sm)^```(\\w*)\n(.*?)^```")
	link    = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	code    = regexp.MustCompile("`[^`\n]*`")
	heading = regexp.MustCompile(`(?m)^#+ (.*)`)
	notWord = regexp.MustCompile(`[^\w -]`)
)

func blocks(text string) []block {
	var found []block
	for _, m := range fenced.FindAllStringSubmatch(text, -1) {
		found = append(found, block{m[1], m[2]})
	}
	return found
}

func anchors(text string) []string {
	var found []string
	for _, m := range heading.FindAllStringSubmatch(text, -1) {
		found = append(found, strings.ReplaceAll(notWord.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return found
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages, err := fs.Glob(os.DirFS(root), "docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatal("no pages:", err)
	}
	specs, err := fs.Glob(os.DirFS(root), "docs/spec/*.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range slices.Concat(pages, specs, []string{"README.md", "CHANGELOG.md"}) {
		if slices.Contains(pages, name) && !strings.Contains(page(t, "README.md"), "("+name+")") {
			t.Errorf("the README does not list %s", name)
		}
		prose := code.ReplaceAllString(fenced.ReplaceAllString(page(t, name), ""), "")
		for _, m := range link.FindAllStringSubmatch(prose, -1) {
			target := name
			if m[1] != "" {
				target = path.Join(path.Dir(name), m[1])
			}
			if _, err := fs.Stat(os.DirFS(root), target); err != nil {
				t.Errorf("%s: %v", name, err)
			} else if m[2] != "" && !slices.Contains(anchors(page(t, target)), m[2]) {
				t.Errorf("%s: %s has no heading #%s", name, target, m[2])
			}
		}
	}
}

// The specification and the changelog are for look-up, and do not count.
func TestManualIsShort(t *testing.T) {
	const limit = 21000
	pages, err := fs.Glob(os.DirFS(root), "docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	words := 0
	for _, name := range append(pages, "README.md") {
		words += len(strings.Fields(page(t, name)))
	}
	if words > limit {
		t.Errorf("the README and docs/*.md have %d words, which is over %d", words, limit)
	}
}
