// Package coord has locks, semaphores, leader election and shard groups, on any store.
//
// A process joins once, and one heartbeat then keeps all that it holds:
//
//	s, err := coord.Join(ctx, store, "jobs")
//	…
//	defer s.Close()
//
//	hold, err := s.Lock(ctx, "migrate")
//	…
//	defer hold.Release(ctx)
//	return migrate(hold.Context(), hold.Token())
//
// # What a hold promises
//
// A hold's context ends before anyone else can be given the hold. No clock is compared
// with another: the holder counts nine tenths of its TTL from when it sent its last
// acknowledged heartbeat, and the others count a whole TTL from when they saw it.
//
// A process can still be paused between looking at its context and acting. To be safe
// from that, send the hold's token with each write, and have the receiver refuse a
// token lower than the highest that it has seen.
package coord

//go:generate go tool syncgen
