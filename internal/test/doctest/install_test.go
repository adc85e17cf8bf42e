package doctest

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	modzip "golang.org/x/mod/zip"
)

const (
	root   = "../../.."
	module = "github.com/syncgen/syncgen"
)

// A user has settings and a module cache of their own.
type user struct {
	t    *testing.T
	home string
	env  []string
}

func newUser(t *testing.T) *user {
	u := &user{t: t, home: t.TempDir(), env: os.Environ()}
	settings := strings.Fields(u.run(".", "go env GOMODCACHE GOPROXY"))
	u.env = append(u.env,
		"GOENV="+u.path("goenv"), "GOMODCACHE="+u.path("modules"), "GOSUMDB=off", "GOWORK=off",
		"GOFLAGS=-modcacherw -buildvcs=false -ldflags=-w",
		// The zip comes first, then what has been downloaded before.
		"GOPROXY="+fileURL(u.path("proxy"))+","+fileURL(filepath.Join(settings[0], "cache", "download"))+","+settings[1],
		"GIT_CONFIG_GLOBAL="+u.path("gitconfig"), "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file",
	)
	return u
}

func fileURL(path string) string { return "file:///" + strings.TrimPrefix(filepath.ToSlash(path), "/") }

func (u *user) path(elem ...string) string {
	return filepath.Join(append([]string{u.home}, elem...)...)
}

func (u *user) check(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

func (u *user) write(path string, data []byte) {
	u.check(os.MkdirAll(filepath.Dir(path), 0o777))
	u.check(os.WriteFile(path, data, 0o666))
}

// run runs a command line that needs no quoting, and returns its output.
func (u *user) run(dir, line string) string {
	u.t.Helper()
	words := strings.Fields(line)
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], "$SYNCGEN_GIT_URL", fileURL(u.path("syncgen")))
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(u.t.Context(), words[0], words[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, u.env, &stderr
	out, err := cmd.Output()
	if err != nil {
		u.t.Fatalf("%s: %v\n%s%s", line, err, out, &stderr)
	}
	return string(out)
}

// publish makes the working tree available as a git repository and as version
// v0.1.0 in a module proxy.
func (u *user) publish() {
	files, _ := modzip.CheckDir(root) // its error is about sizes, or is in Invalid
	for _, invalid := range files.Invalid {
		u.t.Errorf("a module zip cannot hold %v", invalid)
	}
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, path := range files.Valid {
		name, err := filepath.Rel(root, path)
		u.check(err)
		if name = filepath.ToSlash(name); strings.HasPrefix(name, "bin/") || strings.HasPrefix(name, "dist/") || name == ".git" {
			continue
		}
		data, err := fs.ReadFile(os.DirFS(root), name)
		u.check(err)
		u.write(u.path("syncgen", name), data)
		entry, err := w.Create(module + "@v0.1.0/" + name)
		u.check(err)
		_, err = entry.Write(data)
		u.check(err)
	}
	u.check(w.Close())
	versions := u.path("proxy", module, "@v")
	u.write(filepath.Join(versions, "v0.1.0.zip"), archive.Bytes())
	u.write(filepath.Join(versions, "v0.1.0.mod"), []byte(page(u.t, "go.mod")))
	u.write(filepath.Join(versions, "v0.1.0.info"), []byte(`{"Version": "v0.1.0"}`))
	for _, line := range []string{"init -q -b main", "add .", "-c user.name=test -c user.email=test@example.com commit -q -m release"} {
		u.run(u.path("syncgen"), "git "+line)
	}
}

// follow makes a module, installs syncgen in it, and does what a page shows.
func (u *user) follow(name, install, text string) (dir string) {
	dir = u.path(name)
	u.check(os.Mkdir(dir, 0o777))
	u.run(dir, "go mod init example.com/"+name)
	for line := range strings.Lines(install) {
		u.run(dir, line)
	}
	for _, b := range blocks(text) {
		switch b.language {
		case "go":
			if text, isFile := strings.CutPrefix(b.text, "// "); isFile {
				file, _, _ := strings.Cut(text, "\n")
				u.write(filepath.Join(dir, file), []byte(b.text))
			}
		case "console":
			for _, step := range strings.Split("\n"+strings.TrimSpace(b.text), "\n$ ")[1:] {
				line, want, _ := strings.Cut(step, "\n")
				got, _, _ := strings.Cut(u.run(dir, line), "\nok  \t") // go test's summary has a time in it
				if strings.TrimSpace(got) != want {
					u.t.Errorf("%s printed\n%s\nbut the page shows\n%s", line, got, want)
				}
			}
		}
	}
	return dir
}

func TestInstallAndFollowTheManual(t *testing.T) {
	u := newUser(t)
	u.publish()
	readme := page(t, "README.md")
	command := func(containing string) string {
		for _, b := range blocks(readme) {
			if b.language == "sh" && strings.Contains(b.text, containing) {
				return b.text
			}
		}
		t.Fatalf("the README has no command with %q", containing)
		return ""
	}

	u.follow("zip", "go get -tool "+module+"/cmd/syncgen@v0.1.0", page(t, "docs/tutorial.md"))
	u.follow("git", command("go get -tool"), readme)
	dir := u.follow("clone", command("-replace"), readme)

	// A program that uses only the file backend links no driver, and no generator.
	for _, linked := range strings.Fields(u.run(dir, "go list -deps -f {{if.Module}}{{.ImportPath}}{{end}} .")) {
		if !regexp.MustCompile(`^(example.com/|golang.org/x/sys/|` + module + `/(runtime|internal|backends/(file|internal)))`).MatchString(linked) {
			t.Errorf("the program links %s", linked)
		}
	}
}
