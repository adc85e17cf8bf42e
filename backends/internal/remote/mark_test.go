package remote

import (
	"testing"
	"time"
)

func TestPagesSettleAtWhatTheLinkBears(t *testing.T) {
	for _, bytesPerSecond := range []int{100 << 20, 400 << 10, 40 << 10} {
		var m Mark
		took := func() time.Duration {
			return time.Duration(m.PageLimit()) * time.Second / time.Duration(bytesPerSecond)
		}
		for range 10 {
			m.Pace(took(), true)
		}
		if took() >= slowPage || took() < quickPage && m.PageLimit() != PageBytes {
			t.Errorf("at %d bytes a second, a page of %d takes %v", bytesPerSecond, m.PageLimit(), took())
		}
	}
}
