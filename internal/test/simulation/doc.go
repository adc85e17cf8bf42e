// Package simulation holds only tests. They run the real runtime, as several
// processes under a fake clock, over a store that fails in every way its contract
// allows, and check the promises against the recorded history.
//
// # Schedules
//
// A seed decides the scenario, every delay and every fault. The scenario says which
// format the log has, which releases share it, whether processes are paused after an
// append, whether the store goes back to a backup, whether an operator marks calls as
// failed, and whether the program breaks the rules for mutators.
//
// The state, in package vault, remembers its whole history. So
// every copy, receipt, feed, past state and untyped reader is compared with the final
// state, and porcupine checks the calls. Where a program or the store is at fault, the
// check is that somebody says so. A run fails if it has not exercised all of this.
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
