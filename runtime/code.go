package runtime

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	goruntime "runtime"
	"runtime/debug"
	"strings"
	"sync"
)

// A mutatorCode identifies the code of one mutator in this binary.
type mutatorCode struct {
	// verified says that its source is as it was at go generate.
	verified bool
	// hash is equal in two binaries only if they run a call alike, given the same
	// stored types. It is 0 if no other process may run the mutator's calls.
	hash uint64
}

// code returns the code of each of s.Mutators.
func (s *Schema[S]) code() []mutatorCode {
	codes := make([]mutatorCode, len(s.Mutators))
	for i, m := range s.Mutators {
		codes[i].verified = s.Source.Verified(m.ID)
		if codes[i].verified && m.Code != "" {
			codes[i].hash = codeHash(m.Code, m.Modules, moduleVersions())
		}
	}
	return codes
}

// codeHash returns 0 if the version of one of the modules is not known.
func codeHash(code string, modules []string, versions map[string]string) uint64 {
	text := fmt.Appendln(nil, code, goruntime.Version(), goruntime.GOARCH, versions[processorLevel])
	for _, path := range modules {
		if versions[path] == "" {
			return 0
		}
		text = fmt.Appendln(text, path, versions[path])
	}
	sum := sha256.Sum256(text)
	return max(binary.BigEndian.Uint64(sum[:]), 1)
}

// processorLevel is the build setting, such as GOAMD64, that decides how floats are rounded.
var processorLevel = "GO" + strings.ToUpper(goruntime.GOARCH)

// moduleVersions returns the released version of each module in this binary. One
// that is built from a folder has none, nor has any in a library's test binary.
// It also holds the value of processorLevel.
var moduleVersions = sync.OnceValue(func() map[string]string {
	versions := map[string]string{}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return versions
	}
	for _, setting := range info.Settings {
		if setting.Key == processorLevel {
			versions[processorLevel] = setting.Value
		}
	}
	for _, dep := range info.Deps {
		built := dep
		if dep.Replace != nil {
			built = dep.Replace
		}
		if built.Version != "" && built.Version != "(devel)" {
			versions[dep.Path] = built.Path + "@" + built.Version
		}
	}
	return versions
})
