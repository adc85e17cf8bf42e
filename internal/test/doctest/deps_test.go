package doctest

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// A program gets the operator's commands, metrics and the test kit only by importing
// them, and none of them brings a backend's client or another's dependencies.
func TestOptionalPackagesStayOptional(t *testing.T) {
	const drivers = `pgx|nats|etcd|mysql|/gen\b`
	for pkg, unwanted := range map[string]string{
		"examples/counter": `/admin|/metrics|/statetest|/render|/invoke|/cli|opentelemetry|prometheus|^testing|^os/exec|` + drivers,
		"backends/file":    `/admin|/metrics|/statetest|/render|opentelemetry|prometheus`,
		"admin":            `opentelemetry|prometheus|^testing|` + drivers,
		"metrics":          `/admin|/render|otel/sdk|prometheus|^testing|` + drivers,
		"statetest":        `/admin|opentelemetry|prometheus|` + drivers,
	} {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+"/"+pkg).Output()
		if err != nil {
			t.Fatal(pkg, err)
		}
		for dep := range strings.FieldsSeq(string(out)) {
			if regexp.MustCompile(unwanted).MatchString(dep) && !strings.HasPrefix(dep, "internal/") {
				t.Errorf("%s links %s", pkg, dep)
			}
		}
	}
}
