package bench

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/rpc"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/syncgen/syncgen/coord"
	"github.com/syncgen/syncgen/statetest"
)

// BenchmarkCoord measures package coord on etcd.
func BenchmarkCoord(b *testing.B) {
	e := engineNamed("etcd")
	r := &rig{engine: e, location: e.start(b)}
	b.Run("handoffs", r.handoffs)
	b.Run("dead-holder", r.deadHolder)
	b.Run("idle", r.idleSessions)
}

// ConnectLock is Connect for a job that takes one lock and releases it at once.
func (w *Worker) ConnectLock(job Job, _ *struct{}) error {
	ctx := context.Background()
	c := connectEtcd(ctx, job.Location, job.Link).(*etcdClient)
	w.job, w.open = job, closers{closerFunc(c.close)}
	if job.State == "" {
		mutex := concurrency.NewMutex(keep(&w.open, must(concurrency.NewSession(c.kv))), "/lock")
		w.do = func(ctx context.Context, _ int) error {
			check(mutex.Lock(ctx))
			return mutex.Unlock(ctx)
		}
		return nil
	}
	session := keep(&w.open, must(coord.Join(ctx, c.store(ctx), job.State)))
	w.do = func(ctx context.Context, _ int) error { return must(session.Lock(ctx, "lock")).Release(ctx) }
	return nil
}

// contending runs a lock's job in a fleet of processes.
func contending(job Job) func() sample {
	return func() sample {
		for len(workers) < fleet {
			workers = append(workers, startWorker())
		}
		results := make([]Result, fleet)
		each := func(call func(worker *rpc.Client, result *Result) error) {
			var wg sync.WaitGroup
			for i := range results {
				wg.Go(func() { check(call(workers[i], &results[i])) })
			}
			wg.Wait()
		}
		each(func(w *rpc.Client, _ *Result) error { return w.Call("Worker.ConnectLock", job, nil) })
		each(func(w *rpc.Client, _ *Result) error { return w.Call("Worker.WarmUp", struct{}{}, nil) })
		each(func(w *rpc.Client, r *Result) error { return w.Call("Worker.Run", struct{}{}, r) })
		each(func(w *rpc.Client, _ *Result) error { return w.Call("Worker.Disconnect", struct{}{}, nil) })
		return combine(results)
	}
}

func (r *rig) handoffs(b *testing.B) {
	theirs := Job{Location: r.location, Link: link{distance, 1}, Window: 3 * *window}
	ours := theirs
	ours.State, ours.Profile = b.Name(), *profile
	s := compare(contending(ours), contending(theirs))
	b.ReportMetric(s[0].Sends, "sends/call")
	b.ReportMetric(s[1].Sends, "peer-sends/call")
	row("etcd: 8 processes, lock handoffs", s[0].String(), "concurrency.Mutex "+s[1].String(), s[0].Rate/s[1].Rate, atLeast(1))
}

// deadHolder cuts a holder off just after a heartbeat, which is the worst moment.
func (r *rig) deadHolder(b *testing.B) {
	const ttl = 2 * time.Second
	ctx, quiet := b.Context(), coord.Logger(slog.New(slog.DiscardHandler))
	waiter := must(coord.Join(ctx, r.store(b), b.Name(), coord.TTL(ttl), quiet))
	defer waiter.Close()
	var longest time.Duration
	for range *rounds {
		connection := statetest.NewStore(r.store(b))
		holder := must(coord.Join(ctx, connection, b.Name(), coord.TTL(ttl), quiet))
		must(holder.Lock(ctx, "lock"))
		connection.Fail()
		cut := time.Now()
		hold := must(waiter.Lock(ctx, "lock"))
		longest = max(longest, time.Since(cut))
		check(hold.Release(ctx))
		connection.Recover()
		check(holder.Close())
	}
	row("etcd: replacing a dead holder, the longest time", short(longest), "its TTL "+short(ttl), float64(longest)/float64(ttl), atMost(1.5))
}

// idleSessions compares sessions that each hold a lock with plain handles that only
// write as often as a session beats. Each has a connection of its own.
func (r *rig) idleSessions(b *testing.B) {
	const (
		sessions = 100
		ttl      = 10 * time.Second
		beat     = ttl / 4
	)
	// Starts are spread over one heartbeat, as those of separate processes would be.
	messages := func(run func(ctx context.Context, c client, i int, ready func())) float64 {
		ctx, stop := context.WithCancel(b.Context())
		var wg, starting sync.WaitGroup
		defer wg.Wait()
		defer stop()
		starting.Add(sessions)
		for i := range sessions {
			wg.Go(func() {
				c := r.connect(b.Context(), r.location, link{})
				defer c.close()
				run(ctx, c, i, starting.Done)
			})
			time.Sleep(beat / sessions)
		}
		starting.Wait()
		time.Sleep(ttl) // The handles settle on their way of writing.
		before := r.etcdMessages(ctx)
		time.Sleep(ttl)
		return (r.etcdMessages(ctx) - before) / ttl.Seconds()
	}
	var lost atomic.Int64
	ours := messages(func(ctx context.Context, c client, i int, ready func()) {
		session := must(coord.Join(ctx, c.store(ctx), b.Name(), coord.TTL(ttl)))
		defer session.Close()
		hold := must(session.Lock(ctx, keys[i]))
		ready()
		<-ctx.Done()
		if hold.Context().Err() != nil {
			lost.Add(1)
		}
	})
	plain := messages(func(ctx context.Context, c client, i int, ready func()) {
		table := must(OpenTable(ctx, c.store(ctx), b.Name()+"/plain", Table{}))
		defer table.Close()
		ready()
		for tick := time.Tick(beat); ctx.Err() == nil; {
			must(table.Put(b.Context(), keys[i], value))
			select {
			case <-tick:
			case <-ctx.Done():
			}
		}
	})
	// The tenth allows for noise: conflicts and compactions differ from run to run.
	line("etcd: 100 idle sessions, the server's messages", fmt.Sprintf("%.0f/s, %d holds lost", ours, lost.Load()),
		fmt.Sprintf("as many plain writes %.0f/s", plain), fmt.Sprintf("%.3g×", ours/plain), "≤ 1.1×", ours <= 1.1*plain && lost.Load() == 0)
}

var sentMessages = regexp.MustCompile(`(?m)^grpc_server_msg_sent_total\{.*\} (\S+)$`)

// etcdMessages returns how many replies and watch events the server has sent.
func (r *rig) etcdMessages(ctx context.Context) (total float64) {
	resp, err := http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, "http://"+r.location+"/metrics", nil)))
	check(err)
	defer resp.Body.Close()
	for _, m := range sentMessages.FindAllSubmatch(must(io.ReadAll(resp.Body)), -1) {
		total += must(strconv.ParseFloat(string(m[1]), 64))
	}
	return total
}
