// Newmodule makes the current folder a module that depends on the checkout at
// $SYNCGEN_CHECKOUT. It copies the checkout's requirements, so that building the
// module needs nothing that the module cache lacks.
//
// Usage:
//
//	newmodule [module path]
package main

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

func main() {
	const syncgen = "github.com/syncgen/syncgen"
	checkout, path := os.Getenv("SYNCGEN_CHECKOUT"), "example.com/app"
	if len(os.Args) > 1 {
		path = os.Args[1]
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(checkout, name))
		if err == nil {
			err = os.WriteFile(name, data, 0o666)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
	edit := exec.Command("go", "mod", "edit", "-module", path, "-require", syncgen+"@v0.0.0", "-replace", syncgen+"="+checkout)
	if out, err := edit.CombinedOutput(); err != nil {
		log.Fatalf("%v\n%s", err, out)
	}
}
