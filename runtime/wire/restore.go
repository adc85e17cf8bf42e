package wire

// RestoreKey makes *dst agree with src at one key. If either map is nil, it
// copies the whole.
func RestoreKey[M ~map[K]V, K comparable, V any](c *Cloner, dst *M, src M, key K, elem func(*Cloner, *V)) {
	if c.excerpt != nil {
		excerptKey(dst, src, key)
		return
	}
	if *dst == nil || src == nil {
		*dst = src
		CloneMap(c, dst, elem)
		return
	}
	switch v, ok := src[key]; {
	case !ok:
		delete(*dst, key)
	case elem == nil:
		(*dst)[key] = v
	default:
		clone := v // Declared here so that only this case allocates.
		elem(c, &clone)
		(*dst)[key] = clone
	}
}

// RestoreLength undoes appends, by cutting *dst back to the length of src. If
// that cannot make them agree, it copies the whole.
func RestoreLength[S ~[]E, E any](c *Cloner, dst *S, src S, elem func(*Cloner, *E)) {
	if c.excerpt != nil {
		excerptTail(c.excerpt, dst, src)
		return
	}
	if *dst == nil || src == nil || len(*dst) < len(src) {
		*dst = src
		CloneSlice(c, dst, elem)
		return
	}
	clear((*dst)[len(src):])
	*dst = (*dst)[:len(src)]
}
