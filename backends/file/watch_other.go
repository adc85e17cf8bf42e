//go:build !linux

package file

// A watcher watches nothing on this system, so waiters poll.
type watcher struct{}

func (*watcher) add(location, *signal) bool { return false }

func (*watcher) remove(*signal) {}

func (*watcher) close() {}

func (*watcher) caughtUp() <-chan struct{} { return nil }
