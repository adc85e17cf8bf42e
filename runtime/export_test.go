package runtime

// Pending returns the number of requests that wait for the driver.
func (s *Synchronizer[S]) Pending() int { return s.engine.Waiting() }
