//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/file"
	"github.com/syncgen/syncgen/examples/internal/proctest"
	"github.com/syncgen/syncgen/runtime/segment"
)

func TestMain(m *testing.M) { proctest.Main(m, main) }

// A worker is a process, and what it has printed so far.
type worker struct {
	*proctest.Process
	tokens map[int]uint64 // of the shards that it has
	fired  map[string]bool
}

func startWorker(t *testing.T, dir string) *worker {
	return &worker{proctest.Start(t, "-store", dir, "-ttl", "2s", "work"), map[int]uint64{}, map[string]bool{}}
}

func (w *worker) readUntil(done func() bool) {
	for !done() {
		var (
			shard int
			token uint64
			job   string
		)
		line := w.Line()
		if n, _ := fmt.Sscanf(line, "took shard %d with token %d", &shard, &token); n == 2 {
			w.tokens[shard] = token
		} else if n, _ := fmt.Sscanf(line, "left shard %d", &shard); n == 1 {
			delete(w.tokens, shard)
		} else if n, _ := fmt.Sscanf(line, "fired %s", &job); n == 1 {
			w.fired[job] = true
		}
	}
}

func (w *worker) awaitShards(n int) { w.readUntil(func() bool { return len(w.tokens) == n }) }

func (w *worker) signal(t *testing.T, s syscall.Signal) { ok(t, w.Cmd.Process.Signal(s)) }

// pause tries again if it has caught the worker with a file lock, which stops everyone.
func (w *worker) pause(t *testing.T, store segment.Store) {
	for {
		w.signal(t, syscall.SIGSTOP)
		_, err := syscall.Wait4(w.Cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
		if err == nil && answers(t, store, "scheduler/workers") && answers(t, store, "scheduler/jobs") {
			return
		}
		w.signal(t, syscall.SIGCONT)
		time.Sleep(50 * time.Millisecond)
	}
}

func answers(t *testing.T, store segment.Store, name string) bool {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	log, err := store.Open(ctx, name)
	if err != nil {
		return false
	}
	defer log.Close()
	_, err = log.Tail(ctx)
	return err == nil
}

func TestJobsAreFiredThroughAPauseAndAKill(t *testing.T) {
	dir := t.TempDir()
	store, err := file.Open(dir)
	ok(t, err)
	defer store.Close()
	jobs, err := OpenJobs(t.Context(), store, "scheduler/jobs", Jobs{})
	ok(t, err)
	defer jobs.Close()

	// takeOver adds a job to every shard, and waits until a worker has fired them all.
	takeOver := func(w *worker, prefix string) {
		pending := map[int]string{}
		for i := 0; len(pending) < shardCount; i++ {
			pending[shardOf(fmt.Sprint(prefix, i))] = fmt.Sprint(prefix, i)
		}
		for _, job := range pending {
			ok(t, proctest.Command(t, "-store", dir, "add", job, "200ms").Run())
		}
		ok(t, jobs.Refresh(t.Context()))
		for shard, job := range pending {
			w.readUntil(func() bool { return w.fired[job] })
			ok(t, jobs.WaitUntil(t.Context(), func(j *Jobs) bool { return j.Next(shard).Name == "" }))
		}
	}
	overtakes := func(later, earlier *worker) {
		for shard, token := range earlier.tokens {
			later.readUntil(func() bool { return later.tokens[shard] != 0 })
			if later.tokens[shard] <= token {
				t.Errorf("shard %d: token %d follows %d", shard, later.tokens[shard], token)
			}
		}
	}

	a := startWorker(t, dir)
	a.awaitShards(shardCount)
	b := startWorker(t, dir)
	a.awaitShards(shardCount / 2)
	b.awaitShards(shardCount / 2)

	a.pause(t, store)
	takeOver(b, "paused")
	overtakes(b, a)

	a.signal(t, syscall.SIGCONT)
	b.awaitShards(shardCount / 2) // a has joined again by itself.
	b.signal(t, syscall.SIGKILL)
	takeOver(a, "killed")
	overtakes(a, b)
	for job := range a.fired {
		if b.fired[job] {
			t.Errorf("the paused worker woke up and fired %s again", job)
		}
	}

	a.signal(t, syscall.SIGTERM)
	a.awaitShards(0)
	ok(t, a.Wait())
}

func TestAnOvertakenWorkerIsFenced(t *testing.T) {
	jobs, job := Jobs{Shards: map[int]Shard{}}, Job{Name: "j", Due: time.Unix(1, 0)}
	ok(t, jobs.Done(0, 7, job))
	jobs.Add(0, job)
	if err := jobs.Done(0, 6, job); !errors.Is(err, errFenced) || jobs.Next(0).Name != "j" {
		t.Errorf("got %v, and the next job is %v", err, jobs.Next(0))
	}
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
