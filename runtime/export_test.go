package runtime

// Pending returns the number of requests that wait for the driver.
func (s *Synchronizer[S]) Pending() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.queue)
}
