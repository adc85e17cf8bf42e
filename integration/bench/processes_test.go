package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// Unless a row says otherwise, fleet processes write at once, each this far from the server.
const (
	fleet    = 8
	distance = time.Millisecond
)

// job returns our side of a work, on a state that exists and is the benchmark's own.
func (r *rig) job(b *testing.B, w work, goroutines int) Job {
	c := r.connect(b.Context(), r.location, link{})
	defer c.close()
	_, state := ours(b.Context(), c.store(b.Context()), b.Name(), w)
	check(state.Close())
	return Job{Engine: r.name, Location: r.location, Link: link{distance, goroutines}, Work: w, State: b.Name(), Window: *window}
}

// peerJobs returns the peer's side of a job, for each of its idioms.
func (r *rig) peerJobs(b *testing.B, job Job) (jobs []Job, idioms []idiom) {
	idioms = r.idioms(b, job.Work, job.Link.Goroutines)
	for i := range idioms {
		job.State, job.Idiom = "", i
		jobs = append(jobs, job)
	}
	return jobs, idioms
}

// fleetRow races our processes against the peer's.
func (r *rig) fleetRow(title string, w work, goroutines int, wanted float64) func(*testing.B) {
	return func(b *testing.B) {
		job := r.job(b, w, goroutines)
		job.Window *= 3 // long enough for its share of compactions
		contenders := []func() sample{together(fleet, job)}
		jobs, idioms := r.peerJobs(b, job)
		for _, job := range jobs {
			contenders = append(contenders, together(fleet, job))
		}
		s := compare(contenders...)
		b.ReportMetric(s[0].Sends, "sends/call")
		b.ReportMetric(s[1].Sends, "peer-sends/call")
		r.versus("8 processes, "+title, s, idioms, atLeast(wanted))
	}
}

func (r *rig) lightLoad(b *testing.B) {
	job := r.job(b, put, 1)
	job.Gap, job.Window = 100*time.Millisecond, 8**window
	jobs, _ := r.peerJobs(b, job)
	our, their := together(16, job)(), together(16, jobs[0])()
	ratio := float64(our.P99) / float64(their.P99)
	line(r.name+": 16 processes, 10 puts a second each", our.latencies(), r.peer+" "+their.latencies(),
		fmt.Sprintf("%.3g×", ratio), "p99 ≤ 2×, or 10 ms", ratio <= 2 || our.P99 <= 10*time.Millisecond)
}

func (r *rig) manyProcesses(b *testing.B) {
	job := r.job(b, increment, 1)
	job.Window *= 3 // long enough to see a call wait for a second
	many, few := together(32, job)(), together(fleet, job)()
	ratio := many.Rate / few.Rate
	line(r.name+": 32 processes, one counter", fmt.Sprintf("%s/s, longest call %s", thousands(many.Rate), short(many.Max)),
		fmt.Sprintf("8 processes %s/s", thousands(few.Rate)), fmt.Sprintf("%.3g×", ratio), "≥ 0.5×, under 1 s",
		ratio >= 0.5 && many.Max < time.Second)
}

func (r *rig) transactions(b *testing.B) {
	job := r.job(b, put, 1)
	job.Window *= 4
	jobs := slices.Repeat([]Job{job}, fleet+1)
	jobs[fleet].Work, jobs[fleet].Gap = transact, 20*time.Millisecond
	results := runJobs(jobs)
	puts, transactions := combine(results[:fleet]), combine(results[fleet:])
	line(r.name+": transactions beside 8 busy processes", transactions.String(), "their puts "+puts.String(),
		"longest "+short(transactions.Max), "under 1 s", transactions.Max < time.Second)
}

// variant compares another kind of put with the plain one.
func (r *rig) variant(title string, w work, t target) func(*testing.B) {
	return func(b *testing.B) {
		plain := r.job(b, put, 1)
		plain.Window *= 3
		other := plain
		other.Work, other.State = w, plain.State+"-"+string(w)
		s := compare(together(fleet, other), together(fleet, plain))
		row(r.name+": 8 processes, "+title, s[0].String()+", longest "+short(s[0].Max), "plain puts "+s[1].String(), s[0].Rate/s[1].Rate, t)
	}
}

// deploy restarts one busy process after another with a changed body and a new field. A call
// that fails ends the run.
func (r *rig) deploy(b *testing.B) {
	job := r.job(b, increment, 1)
	job.Window = (fleet + 3) * *window
	jobs := slices.Repeat([]Job{job}, fleet)
	for i := range jobs {
		jobs[i].Deploy = time.Duration(i+1) * *window
	}
	s := combine(runJobs(jobs))
	line(r.name+": a rolling deploy of 8 busy processes", s.String(), "", "no call fails, longest "+short(s.Max), "under 1 s", s.Max < time.Second)
}

// sharedSyncs is for the folder, whose peer cannot be shared between processes.
func (r *rig) sharedSyncs(b *testing.B) {
	job := r.job(b, increment, 1)
	job.Window *= 3
	s := compare(together(fleet, job), together(1, job))
	row(r.name+": 8 processes, one counter", s[0].String(), "one process "+s[1].String(), s[0].Rate/s[1].Rate, target{})
	row(r.name+": their p99", short(s[0].P99), "a lone write "+short(s[1].P50), float64(s[0].P99)/float64(s[1].P50), target{})
}
