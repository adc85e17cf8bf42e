package file

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

// childFolder names the variable that makes the test binary a writer.
const childFolder = "SYNCGEN_FILE_TEST_WRITER"

func TestMain(m *testing.M) {
	dir := os.Getenv(childFolder)
	if dir == "" {
		os.Exit(m.Run())
	}
	failed := make(chan error)
	go func() { failed <- writeUntilKilled(dir) }()
	go func() {
		_, err := io.Copy(io.Discard, os.Stdin)
		failed <- errors.Join(errors.New("the test has gone"), err)
	}()
	fmt.Fprintln(os.Stderr, <-failed)
	os.Exit(1)
}

// stamped is a record that names its writer. Some are long enough for a kill to
// land in the middle of writing them. Position 0 stands for any.
func stamped(pid int, position segment.Position) []byte {
	repeats := 1
	if position%7 == 6 {
		repeats = 20_000
	}
	return bytes.Repeat(fmt.Appendf(nil, "%d %d\n", pid, position), repeats)
}

// keep is how many records a writer's truncations leave.
const keep = 40

// writeUntilKilled prints the position of each record that is acknowledged.
func writeUntilKilled(dir string) error {
	ctx := context.Background()
	seg, err := newStore(osFS{}, dir, 2*step).Open(ctx, logName)
	if err != nil {
		return err
	}
	for {
		tail, err := seg.Tail(ctx)
		for err == nil {
			if tail%5 < 3 {
				tail, _, err = seg.(segment.Exchanger).Exchange(ctx, tail, stamped(os.Getpid(), 0))
			} else {
				tail, err = seg.Append(ctx, tail, stamped(os.Getpid(), tail+1))
			}
			if err == nil {
				_, err = fmt.Println(tail)
			}
			if err == nil && tail > keep && tail%3 == 0 {
				err = seg.Truncate(ctx, tail-keep)
			}
		}
		if !errors.Is(err, segment.ErrConflict) {
			return err
		}
	}
}

// authors holds who wrote each position, by every account.
type authors struct {
	mu   sync.Mutex
	pids map[segment.Position]int
	last segment.Position
}

func (a *authors) note(position segment.Position, pid int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if other, ok := a.pids[position]; ok && other != pid {
		return fmt.Errorf("record %d is from process %d, and also from %d", position, pid, other)
	}
	a.pids[position], a.last = pid, max(a.last, position)
	return nil
}

// noteRead reads and checks the records that follow after, and returns the last.
func (a *authors) noteRead(ctx context.Context, seg segment.Segment, after segment.Position) (segment.Position, error) {
	for record, err := range seg.Read(ctx, after) {
		if err != nil {
			return after, err
		}
		var pid int
		if _, err := fmt.Fscan(bytes.NewReader(record.Data), &pid); err != nil {
			return after, err
		}
		whole := bytes.Equal(record.Data, stamped(pid, record.Position)) || bytes.Equal(record.Data, stamped(pid, 0))
		if !whole || (after != 0 && record.Position != after+1) {
			return after, fmt.Errorf("after %d came %d:%.30q", after, record.Position, record.Data)
		}
		if err := a.note(record.Position, pid); err != nil {
			return after, err
		}
		after = record.Position
	}
	return after, nil
}

// runAndKill starts a writer, and kills it soon after its first append.
func (a *authors) runAndKill(ctx context.Context, dir string) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), childFolder+"="+dir), &stderr
	_, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	var errs []error
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if errs == nil {
			time.AfterFunc(rand.N(20*time.Millisecond), func() { _ = cmd.Process.Kill() })
		}
		var position segment.Position
		_, err := fmt.Sscan(lines.Text(), &position)
		errs = append(errs, err, a.note(position, cmd.Process.Pid))
	}
	if err := cmd.Wait(); errs == nil || stderr.Len() > 0 {
		return fmt.Errorf("a writer failed: %w: %s", err, &stderr)
	}
	return errors.Join(errs...)
}

// TestKill kills real processes at random while they append and truncate side
// by side, and while this one follows.
func TestKill(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	a := &authors{pids: map[segment.Position]int{}}
	follower := openLog(t, connect(t, osFS{}, dir, 2*step))
	var following sync.WaitGroup
	defer following.Wait()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	following.Go(func() {
		for at := segment.Position(0); ; {
			err := follower.Wait(ctx, at)
			if err == nil {
				at, err = a.noteRead(ctx, follower, at)
			}
			if errors.Is(err, segment.ErrTruncated) {
				at = 0
			} else if err != nil {
				if !errors.Is(err, context.Canceled) {
					t.Errorf("follower: %v", err)
				}
				return
			}
		}
	})

	for range rounds(15) {
		errs := make([]error, 3)
		var writers sync.WaitGroup
		for i := range errs {
			writers.Go(func() { errs[i] = a.runAndKill(ctx, dir) })
		}
		writers.Wait()
		check(t, errors.Join(errs...))

		a.mu.Lock()
		known := a.last
		a.mu.Unlock()
		h := openLog(t, connect(t, osFS{}, dir, 2*step))
		tail, err := h.Tail(ctx)
		check(t, err)
		last, err := a.noteRead(ctx, h, max(tail, keep)-keep)
		check(t, err)
		if tail < known || last != tail {
			t.Fatalf("record %d was acknowledged or read, but the tail is %d and a read ends at %d", known, tail, last)
		}
		check(t, h.Close())
	}
}
