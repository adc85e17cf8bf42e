package wire

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// A ranked is a number with something to sort it by.
type ranked struct {
	rank uint64
	n    int
}

// sortRanked sorts s by rank. Long lists get a radix sort over just the bytes
// in which the ranks differ.
func sortRanked(s []ranked) {
	if len(s) < 256 {
		slices.SortFunc(s, func(a, b ranked) int { return cmp.Compare(a.rank, b.rank) })
		return
	}
	var differ uint64
	for _, r := range s {
		differ |= r.rank ^ s[0].rank
	}
	from, to := s, make([]ranked, len(s))
	for shift := 0; shift < 64; shift += 8 {
		if byte(differ>>shift) == 0 {
			continue
		}
		var next [256]int
		for _, r := range from {
			next[byte(r.rank>>shift)]++
		}
		sum := 0
		for digit, count := range next {
			next[digit], sum = sum, sum+count
		}
		for _, r := range from {
			digit := byte(r.rank >> shift)
			to[next[digit]] = r
			next[digit]++
		}
		from, to = to, from
	}
	copy(s, from)
}

// sortBytewise sorts the numbers in s by the strings buf[bounds[n]:bounds[n+1]],
// which agree in their first skip bytes. It takes eight bytes at a time, so that
// comparing touches no memory but s.
func sortBytewise(s []ranked, buf []byte, bounds []int, skip int) {
	more := false
	for i, r := range s {
		var word [8]byte
		if start, end := bounds[r.n]+skip, bounds[r.n+1]; start < end {
			copy(word[:], buf[start:end])
			more = true
		}
		s[i].rank = binary.BigEndian.Uint64(word[:])
	}
	if !more {
		return
	}
	sortRanked(s)
	for len(s) > 0 {
		ties := 1
		for ties < len(s) && s[ties].rank == s[0].rank {
			ties++
		}
		if ties > 1 {
			sortBytewise(s[:ties], buf, bounds, skip+8)
		}
		s = s[ties:]
	}
}
