// Package stack lets a recursion go deeper than one goroutine's stack allows.
package stack

// Levels is how deep a recursion should go before it calls [Fresh]. At a kilobyte
// a level it is far below Go's limit, on 32-bit systems too.
const Levels = 10_000

// Fresh calls f on a new goroutine's stack and waits for it. If f panics, so does Fresh.
func Fresh(f func()) {
	done := make(chan any)
	go func() {
		defer func() { done <- recover() }()
		f()
	}()
	if v := <-done; v != nil {
		panic(v)
	}
}
