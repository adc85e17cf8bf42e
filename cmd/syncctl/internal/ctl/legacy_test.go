package ctl

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/admin"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/release/shop"
	"github.com/syncgen/syncgen/runtime/segment"
)

// openRelease returns a copy of a folder that the second release wrote.
func openRelease(t *testing.T) segment.Store {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("../../../../internal/test/release/testdata/2/folder")))
	return openFolderAt(t, dir)
}

func openShop(t *testing.T, store segment.Store, name string) *shop.SharedShop {
	t.Helper()
	s, err := shop.OpenShop(t.Context(), store, name, shop.Shop{})
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestAnOldLogGivesWhatItCan(t *testing.T) {
	store := openRelease(t)
	sh := newShell(t, store)
	sh.run(exitOK, "verify")
	sh.prints("5\n", "get", "history", "Stock.tea") // Its writer left the state behind when it closed.
	contains(t, sh.run(exitOK, "log", "-changes", "history"), "Migrated from version 1 to 2.", "(its changes were not recorded)", "(rewrite)  by root")

	contains(t, sh.run(exitFailure, "get", "ordered", "Stock"), `"tea": 4`)
	contains(t, sh.stderr.String(), "as of revision 8, not now", "format 1 or 2")
	contains(t, sh.run(exitOK, "show", "-json", "ordered"), `{"revision":8,`, `"updates":15,`)
	for _, line := range []string{"compact ordered", "retain ordered 1h", "diff ordered 8", "get -at 9 ordered"} {
		sh.run(exitFailure, strings.Fields(line)...)
		contains(t, sh.stderr.String(), "format 1 or 2")
	}

	// The program can run the calls, and its compaction upgrades the log.
	var out strings.Builder
	s := openShop(t, store, "ordered")
	check(t, admin.Run(t.Context(), s, []string{"get", "-json", "Stock"}, nil, &out))
	check(t, admin.Run(t.Context(), s, []string{"compact"}, nil, io.Discard))
	sh.prints(out.String(), "get", "-json", "ordered", "Stock")
	sh.run(exitOK, "retain", "ordered", "1h")
}

// Revisions 3 to 8 of this sample are one record, in which transactions are not marked.
func TestAnOldRecordIsNeverCut(t *testing.T) {
	store := openRelease(t)
	sh, s := newShell(t, store), openShop(t, store, "history")
	restore := func(at string) error {
		return admin.Run(t.Context(), s, []string{"restore", "-y", "-at", at}, nil, io.Discard)
	}
	for range 2 { // The second time, the log has been upgraded.
		sh.run(exitFailure, "export", "-at", "5", "history", "-")
		contains(t, sh.stderr.String(), "the nearest are")
		if err := restore("5"); !errors.Is(err, journal.ErrInside) {
			t.Fatalf("got %v", err)
		}
		if _, err := s.StateAt(t.Context(), 5); !errors.Is(err, journal.ErrInside) {
			t.Fatalf("StateAt gave %v", err)
		}
		sh.run(exitOK, "export", "-at", "12", "history", "-")
		check(t, restore("12"))
	}
}

func TestFailOnAnOldLog(t *testing.T) {
	store := openRelease(t)
	sh := newShell(t, store)
	sh.run(exitOK, "fail", "-y", "ordered", "22", "23")
	contains(t, sh.stderr.String(), "only binaries of this release")
	s := openShop(t, store, "ordered")
	check(t, s.Restock(t.Context(), 1, "rye"))
	if s.Revision() != 22 {
		t.Errorf("the next write has revision %d", s.Revision())
	}
	sh.prints("1\n", "get", "ordered", "Stock.rye")
	sh.run(exitOK, "verify", "ordered")
}
