package timeline

// MarkYielded puts v where a restart does: at a snapshot, with the entries through a later revision yielded already.
func (v *Live) MarkYielded(revision uint64) { v.r.done = revision }
