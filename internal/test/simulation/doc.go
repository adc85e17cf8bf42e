// Package simulation holds only tests. They run the real runtime, as several
// processes under a fake clock, over a store that fails in every way its contract
// allows, and check the promises against the recorded history.
//
// # Schedules
//
// A seed decides the scenario, every delay and every fault. The scenario says which
// releases share the log, whether an earlier syncgen began it, how large the state is,
// how far clocks differ, whether processes die or are paused, whether the store goes back
// to a backup, whether an operator marks calls as failed, and whether the generator has
// misjudged the program.
//
// The state, in package vault, remembers its whole history and has a hash of the rest,
// which every mutator checks. So every copy, receipt, feed, past state and snapshot is
// compared with the final state, as is a reader that only applies patches, and porcupine
// checks the calls. Every error needs a cause in the schedule. With no fault, no call may
// take a second. A run fails if it has not exercised all of this.
//
// Seeds are independent, so a long run can be split:
//
//	go test ./internal/test/simulation -run TestSchedules -seed 1 -schedules 25000
//	go test ./internal/test/simulation -run TestSchedules -seed 25001 -schedules 25000
//
// # Replaying a seed
//
//	go test ./internal/test/simulation -run TestSchedules -seed 123 -schedules 1 -trace
//
// A schedule runs on one thread, its delays are numbers of nanoseconds, and ids and
// jitter come from the seed. What remains is chosen by Go itself: which of two timers
// that are due together fires first, which ready case a select takes, and when a
// goroutine is preempted. TestReplay measures how seldom that matters. The race
// detector also shuffles the goroutines that are ready, so replay without it, or add
// -count.
//
// # Mutants
//
// With SYNCGEN_TORTURE set, TestMutants takes the rules in rules_test.go out of the
// runtime one at a time, and demands that a test fails for each.
package simulation
