package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// firstRelease is the last commit that checked no outcomes.
const firstRelease = "f304aaa"

// BenchmarkChecks measures what checking outcomes costs where no I/O hides it. The
// checks cannot be turned off, so it compares with the first release, and counts
// every other change since then too.
func BenchmarkChecks(b *testing.B) {
	const program = "bench/testdata/lone"
	command := func(dir string, argv ...string) *exec.Cmd {
		cmd := exec.CommandContext(b.Context(), argv[0], argv[1:]...)
		cmd.Dir, cmd.Stderr = dir, os.Stderr
		return cmd
	}
	old := b.TempDir()
	if command("../..", "git", "archive", "-o", filepath.Join(old, "source.tar"), firstRelease).Run() != nil {
		b.Skip("the first release is not in this checkout's history")
	}
	check(command(old, "tar", "xf", "source.tar").Run())
	check(os.CopyFS(filepath.Join(old, "integration", program), os.DirFS(filepath.Join("..", program))))

	binaries := []string{filepath.Join(old, "today"), filepath.Join(old, "first")}
	for i, module := range []string{"..", filepath.Join(old, "integration")} {
		check(command(module, "go", "build", "-buildvcs=false", "-o", binaries[i], "./"+program).Run())
	}
	var times [2][2][]time.Duration // by call, then by binary
	for range *rounds {
		for i, binary := range binaries {
			var accepted, refused time.Duration
			must(fmt.Sscan(string(must(command(old, binary).Output())), &accepted, &refused))
			times[0][i], times[1][i] = append(times[0][i], accepted), append(times[1][i], refused)
		}
	}
	for i, call := range []string{"put", "put that writes and is then refused"} {
		today, first := slices.Min(times[i][0]), slices.Min(times[i][1])
		row("memory: time of a checked "+call+", 1,000 entries", short(today), "the first release "+short(first), float64(today)/float64(first), target{})
	}
}
