package ctl

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// savepointOf returns a savepoint of a counter to which amounts were added.
func savepointOf(t testing.TB, amounts ...int64) []byte {
	store := memory.New()
	add(t, openCounter(t, store, "c"), amounts...)
	seg, err := store.Open(t.Context(), "c")
	check(t, err)
	img, err := journal.Load(t.Context(), seg)
	check(t, err)
	return journal.AppendSavepoint(nil, img.Savepoint())
}

func (sh *shell) importData(code int, name string, data []byte) {
	sh.t.Helper()
	sh.Stdin = bytes.NewReader(data)
	sh.run(code, "import", "-keep-revisions", name, "-")
}

func TestExportNamesTheFileThatItCannotCreate(t *testing.T) {
	store := memory.New()
	add(t, openCounter(t, store, "c"), 1)
	sh, path := newShell(t, store), filepath.Join(t.TempDir(), "missing", "c.savepoint")
	sh.run(exitFailure, "export", "c", path)
	contains(t, sh.stderr.String(), "cannot create", "c.savepoint")
}

func TestExportBesideWriters(t *testing.T) {
	for _, stores := range [][2]segment.Store{{memory.New(), openFolder(t)}, {openFolder(t), memory.New()}} {
		from, to := stores[0], stores[1]
		c := openCounter(t, from, "c", runtime.WithCompaction(runtime.Every(7)))
		ctx, stop := context.WithCancel(t.Context())
		var writers sync.WaitGroup
		for range 2 {
			writers.Go(func() {
				for ctx.Err() == nil {
					if _, err := c.Add(t.Context(), 3); err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
		for i := range 10 {
			add(t, c, 3)
			before, name := c.Revision(), fmt.Sprint("copy", i)
			newShell(t, to).importData(exitOK, name, []byte(newShell(t, from).run(exitOK, "export", "c", "-")))
			restored := openCounter(t, to, name)
			if revision := restored.Revision(); revision < before || restored.Value() != 3*int64(revision) {
				t.Errorf("exported after revision %d, got %d at revision %d", before, restored.Value(), revision)
			}
			add(t, restored, 1)
		}
		stop()
		writers.Wait()
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	store, dir := memory.New(), t.TempDir()
	path := filepath.Join(dir, "savepoint")
	c := openCounter(t, store, "c")
	sh := newShell(t, store)
	sh.run(exitOK, "export", "c", path)

	add(t, c, 1)
	sh.run(exitFailure, "export", "c", path)
	if createFile(path, nil) == nil {
		t.Error("a file that appeared during the export was replaced")
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
		t.Errorf("the folder holds %v, %v", entries, err)
	}
	sh.run(exitFailure, "import", "c", path)
	contains(t, sh.stderr.String(), "exists", "syncctl rm")
	sh.run(exitOK, "import", "then", path)
	if now, then := openCounter(t, store, "c").Value(), openCounter(t, store, "then").Value(); now != 1 || then != 0 {
		t.Errorf("got %d now and %d then", now, then)
	}

	sh.StdoutIsTerminal = true
	if out := sh.run(exitFailure, "export", "c", "-"); out != "" {
		t.Errorf("printed %q to a terminal", out)
	}
}

func TestDamagedSavepointCreatesNothing(t *testing.T) {
	good, sh := savepointOf(t, 1, 2), newShell(t, memory.New())
	for i := range good {
		flipped := slices.Clone(good)
		flipped[i] ^= 0x10
		for _, data := range [][]byte{good[:i], flipped} {
			sh.Stdin = bytes.NewReader(data)
			if Run(t.Context(), sh.Env, []string{"import", "c", "-"}) == exitOK {
				t.Fatalf("imported %x", data)
			}
		}
	}
	// The checksum is right, but the state's last value is no longer a number.
	good[len(good)-checksumSize-1] = 0xf5
	sh.importData(exitCorrupt, "c", withChecksum(good[:len(good)-checksumSize]))
	sh.prints("", "ls")
}

// A slow segment takes a second for each small record, and rejects all appends
// after the first few.
type slow struct {
	segment.Segment
	appends *int
}

func (slow) MaxRecordSize() int { return journal.Overhead + 20 }

func (s slow) Append(ctx context.Context, after segment.Position, data []byte) (segment.Position, error) {
	time.Sleep(time.Second)
	if *s.appends--; *s.appends < 0 {
		return 0, segment.ErrRejected
	}
	return s.Segment.Append(ctx, after, data)
}

func (s slow) Read(ctx context.Context, after segment.Position) iter.Seq2[segment.Record, error] {
	time.Sleep(time.Second)
	return s.Segment.Read(ctx, after)
}

func slowShell(t *testing.T, store segment.Store, appends int) *shell {
	return newWrappedShell(t, borrowed{store, func(seg segment.Segment) segment.Segment { return slow{seg, &appends} }})
}

func TestImportIsAllOrNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		data, store := savepointOf(t, 1, 2), memory.New()
		attempts := 0
		for ; ; attempts++ {
			sh := slowShell(t, store, attempts)
			if sh.Stdin = bytes.NewReader(data); Run(t.Context(), sh.Env, []string{"import", "-keep-revisions", "c", "-"}) == exitOK {
				break
			}
			contains(t, sh.stderr.String(), "safe to try again")
			sh.run(exitNotFound, "show", "c")
		}
		if c := openCounter(t, store, "c"); attempts < 3 || c.Value() != 3 || c.Revision() != 2 {
			t.Errorf("after %d failures, got %d at revision %d", attempts, c.Value(), c.Revision())
		}
	})
}

func TestProgressIsForTerminals(t *testing.T) {
	for _, terminal := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			sh := slowShell(t, memory.New(), 100)
			sh.StderrIsTerminal = terminal
			sh.importData(exitOK, "c", savepointOf(t, 1))
			wrote := sh.stderr.String()
			sh.run(exitOK, "verify")
			read := sh.stderr.String()
			if strings.Contains(wrote, "\rwrote 20 B of") != terminal || strings.Contains(read, "\rread ") != terminal {
				t.Errorf("terminal %t: printed %q, then %q", terminal, wrote, read)
			}
			if terminal && !strings.HasSuffix(read, " \r") {
				t.Errorf("%q does not clear its line", read)
			}
		})
	}
}

const checksumSize = 5

// withChecksum ends a savepoint as docs/spec/log.md says.
func withChecksum(body []byte) []byte {
	sum := crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli))
	return binary.BigEndian.AppendUint32(append(slices.Clip(body), 0x1a), sum)
}

// FuzzSavepoint checks that a file is either refused, creating nothing, or makes
// a state that every command can read. It gives each file a good checksum, which
// would otherwise turn them all away.
func FuzzSavepoint(f *testing.F) {
	for _, data := range [][]byte{savepointOf(f), savepointOf(f, 1, -1000)} {
		f.Add(data[:len(data)-checksumSize])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		sh := newShell(t, memory.New())
		sh.Stdin, sh.Stderr = bytes.NewReader(withChecksum(body)), io.Discard
		if Run(t.Context(), sh.Env, []string{"import", "-keep-revisions", "c", "-"}) != exitOK {
			sh.prints("", "ls")
			return
		}
		for _, command := range []string{"verify", "stat", "show", "log"} {
			sh.run(exitOK, command, "c")
		}
		sh.importData(exitOK, "again", []byte(sh.run(exitOK, "export", "c", "-")))
		sh.prints(sh.run(exitOK, "log", "c"), "log", "again")
	})
}

func TestSalvageKeepsWhatComesBeforeABreak(t *testing.T) {
	store := memory.New()
	add(t, openCounter(t, store, "c"), 1, 2)
	seg, err := store.Open(t.Context(), "c")
	check(t, err)
	for last, err := range seg.Read(t.Context(), 2) {
		check(t, err)
		_, err = seg.Append(t.Context(), segment.Any, last.Data) // it cannot follow itself
		check(t, err)
		break
	}

	sh, path := newShell(t, store), filepath.Join(t.TempDir(), "saved")
	sh.run(4, "export", "c", path)
	sh.run(0, "export", "-salvage", "c", path)
	sh.run(0, "import", "d", path)
	if got := openCounter(t, store, "d").Value(); got != 3 {
		t.Errorf("salvaged a total of %d", got)
	}
}
