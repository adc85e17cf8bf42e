// Package simulation holds only tests. They run the real runtime, as several
// processes under a fake clock, over a store that fails in every way its contract
// allows, and check the promises against the recorded history.
//
// A seed decides the scenario, every delay and every fault. Goroutines that wake
// at the same instant may still run in either order, so repeat a seed that does
// not fail again at once:
//
//	go test ./internal/test/simulation -run TestSchedules -seed 123 -schedules 1 -count 20
package simulation
