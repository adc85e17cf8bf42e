package cli

import "fmt"

// Count returns "1 update" or "2 updates".
func Count[N int | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Size returns a number of bytes for people to read.
func Size[N int | uint64](n N) string {
	value, unit := float64(n), ""
	for _, next := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if value >= 1024 {
			value, unit = value/1024, next
		}
	}
	if unit == "" {
		return fmt.Sprint(n, " B")
	}
	return fmt.Sprintf("%.1f %s", value, unit)
}
