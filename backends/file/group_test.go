package file

import (
	"maps"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

// roomy opens the log in a new process, with files that hold a whole group.
func (d *disk) roomy(t *testing.T) (*process, *handle) {
	t.Helper()
	p, store := d.start()
	store.fileSize = defaultFileSize
	return p, openLog(t, store)
}

// abandon leaves the payloads from first to last in a group, as killed writers do.
func abandon(t *testing.T, h *handle, first, last segment.Position) {
	t.Helper()
	for position := first; position <= last; position++ {
		_, err := (grouper{h}).join(t.Context(), payload(position))
		check(t, err)
	}
}

func TestWritersShareASync(t *testing.T) {
	t.Parallel()
	d := newDisk(0)
	p, leader := d.roomy(t)
	_, reader := d.roomy(t)
	fill(t, leader, 1)
	syncs := 0
	others := make([]*handle, 7)
	for i := range others {
		var other *process
		other, others[i] = d.roomy(t)
		_, _, err := others[i].Exchange(t.Context(), 0, payload(segment.Position(i+2)))
		check(t, err)
		other.fault = func(op string) error {
			if op == "sync" {
				syncs++
			}
			return nil
		}
	}

	// The others arrive while the leader syncs record 9.
	p.fault = func(op string) error {
		if op == "sync" && leader.marked {
			for i, h := range others {
				abandon(t, h, segment.Position(10+i), segment.Position(10+i))
			}
		}
		return nil
	}
	at, records, err := leader.Exchange(t.Context(), 7, payload(9))
	check(t, err)
	wantPayloads(t, records, 8)
	if at != 9 || len(records) != 2 {
		t.Fatalf("Exchange = %d with %d records, want 9 with 2", at, len(records))
	}
	if records, err := readAll(t.Context(), reader, 9); err != nil || len(records) > 0 {
		t.Fatalf("read %v, %v before they were synced", records, err)
	}
	for i, h := range others {
		check(t, (grouper{h}).follow(t.Context(), segment.Position(10+i)))
	}
	if syncs != 1 {
		t.Errorf("seven writers made %d syncs", syncs)
	}
	d.cutPower()
	_, reader = d.open(t)
	wantLog(t, reader, 1, 16)
}

func TestDeadLeaderIsPassed(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		d := newDisk(0)
		_, dead := d.roomy(t)
		_, h := d.roomy(t)
		fill(t, h, 1)
		abandon(t, dead, 2, 3)
		start := time.Now()
		_, records, err := h.Exchange(t.Context(), 0, payload(4))
		check(t, err)
		if took := time.Since(start); took != leaderPatience || len(records) != 4 {
			t.Errorf("Exchange took %v and returned %d records", took, len(records))
		}
		d.cutPower()
		_, h = d.open(t)
		wantLog(t, h, 1, 4)
	})
}

// A failed sync leaves the later frames looking stored, too.
func TestGroupIsWrittenAgainAfterAFailedSync(t *testing.T) {
	t.Parallel()
	for seed := range uint64(40) {
		d := newDisk(seed)
		p, first := d.roomy(t)
		_, second := d.roomy(t)
		fill(t, first, 1)
		abandon(t, second, 2, 9)
		p.fault = failing(syscall.EIO, "sync")
		wantError(t, first.active.sync(), syscall.EIO)
		if seed%2 == 0 {
			check(t, (grouper{second}).follow(t.Context(), 2))
		} else {
			wantLog(t, second, 1, 9)
		}
		d.cutPower()
		_, first = d.open(t)
		wantLog(t, first, 1, 9)
	}
}

func TestPowerCutTearsAGroup(t *testing.T) {
	t.Parallel()
	kept := map[int]bool{}
	for seed := range uint64(rounds(60)) {
		d := newDisk(seed)
		_, h := d.roomy(t)
		fill(t, h, 3)
		abandon(t, h, 4, 12)
		d.cutPower()
		records, err := d.load(t.Context())
		check(t, err)
		kept[len(records)] = true

		// What lay beyond the tear must not come back.
		_, h = d.open(t)
		fill(t, h, segment.Position(len(records)+1))
		d.cutPower()
		_, h = d.open(t)
		wantLog(t, h, 1, max(3, segment.Position(len(records)))+1)
	}
	if len(kept) < 4 {
		t.Errorf("the cuts kept only these numbers of records: %v", kept)
	}
}

func TestDamageBeforeTheLastGroup(t *testing.T) {
	t.Parallel()
	d := newDisk(0)
	_, h := d.roomy(t)
	fill(t, h, 1)
	abandon(t, h, 2, 2)
	lagging := d.files()[h.headPath()]
	fill(t, h, groupWindow/frameHeaderSize)
	files := d.files()
	second := frameHeaderSize + len(payload(1))
	files[h.headPath()], files[h.logPath(1)] = lagging, flip(files[h.logPath(1)], second, 1)
	wantDamage(t, files, h.logPath(1), int64(second))
}

func TestGroupIsBounded(t *testing.T) {
	t.Parallel()
	_, h := newDisk(0).roomy(t)
	fill(t, h, 1)
	for range groupWindow / maxCopied {
		_, err := (grouper{h}).join(t.Context(), make([]byte, maxCopied))
		check(t, err)
	}
	_, err := (grouper{h}).join(t.Context(), nil)
	wantError(t, err, errNoGroup)
}

// But for the mark, groups leave the very files that the first release wrote.
func TestGroupsKeepTheFormat(t *testing.T) {
	t.Parallel()
	want, err := locate(osFS{}, filepath.Join(golden, dirName(logName)))
	check(t, err)
	root := t.TempDir()
	at := location{fs: osFS{}, dir: filepath.Join(root, dirName(logName)), id: want.id}
	check(t, at.populate(label{version: formatVersion, fileSize: smallFiles, name: logName}))
	h := openLog(t, connect(t, osFS{}, root, smallFiles))
	for position := range segment.Position(13) {
		_, _, err := h.Exchange(t.Context(), position, payload(position+1))
		check(t, err)
	}
	check(t, h.Truncate(t.Context(), 6))
	got, head := contents(t, at.dir), filepath.Base(at.headPath())
	var marked bool
	if got[head], marked = strings.CutSuffix(got[head], "\x01"); !marked || !maps.Equal(got, contents(t, want.dir)) {
		t.Fatalf("wrote\n%q\nwant\n%q", got, contents(t, want.dir))
	}
}
