package load

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/syncgen/syncgen/gen/internal/generated"
)

// A folder holds a package's Go files, whatever their build constraints.
type folder struct {
	sources, outputs []string
	concerned        bool // there may be something to generate, remove or refuse
}

// findFolders returns, by path, the folders matched that concern syncgen.
func findFolders(config packages.Config, patterns []string) (map[string]*folder, error) {
	matched, err := list(config, packages.NeedModule, patterns)
	if err != nil {
		return nil, err
	}
	if len(matched) == 0 {
		return nil, fmt.Errorf("no packages match %s", strings.Join(patterns, " "))
	}
	folders := map[string]*folder{}
	for _, p := range matched {
		switch {
		case p.Dir == "":
			return nil, listError(p)
		case p.ID == "command-line-arguments":
			return nil, fmt.Errorf("name packages, not files: try syncgen %s", p.Dir)
		}
		f, err := readFolder(p.Dir)
		if err != nil {
			return nil, err
		}
		if !f.concerned {
			continue
		}
		if p.Module != nil && !p.Module.Main {
			return nil, fmt.Errorf("%s is not in the main module; run syncgen in its own module", p.ID)
		}
		folders[p.Dir] = f
	}
	return folders, nil
}

func readFolder(dir string) (*folder, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	f := new(folder)
	for _, entry := range entries {
		name := entry.Name()
		f.concerned = f.concerned || name == generated.Lock
		if entry.IsDir() || filepath.Ext(name) != ".go" || name[0] == '.' || name[0] == '_' {
			continue
		}
		path := filepath.Join(dir, name)
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if generated.Is(path, data) {
			f.outputs, f.concerned = append(f.outputs, path), true
			continue
		}
		f.sources = append(f.sources, path)
		f.concerned = f.concerned || bytes.Contains(bytes.ToLower(data), []byte("syncgen:"))
	}
	return f, nil
}
