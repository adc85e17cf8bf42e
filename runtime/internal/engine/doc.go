// Package engine is the loop of one handle. It owns all that is not pure: the goroutines,
// the clock and the calls of the store. It moves the cursor, feeds the replica, and
// performs the steps that package commit asks for.
//
// Callers put requests in a queue. Whoever has the driver's role pulls a batch from it,
// and runs one round of the [loop]: it waits if it must, runs each task, and makes one
// attempt at a write with all the rest. A request that is not finished stays for the next
// round, so there is no other retry. An idle handle has no goroutine, only a timer.
//
// The [Engine]'s methods are for any goroutine. The loop and its parts are the driver's
// alone: other goroutines reach them by queueing a task.
package engine
