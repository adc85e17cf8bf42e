package integration

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/integration/internal/servers"
)

// largeState compacts 20 MB while another process writes, and then opens the
// state in a third.
func largeState(t *testing.T, c *servers.Cluster) {
	const entries, size = 40, 500_000
	url := c.URL(namespace())
	m := openMap(t, url)
	for i := range entries {
		_, _, err := m.Put(t.Context(), fmt.Sprint("large ", i), strings.Repeat(fmt.Sprintf("%4d", i), size/4))
		must(t, err)
	}

	writer, written := startWorker(t, Setup{URL: url}), 0
	compacted := make(chan error, 1)
	go func() { compacted <- m.Compact(t.Context()) }()
	for written < 10 || len(compacted) == 0 {
		var out Outcome
		must(t, writer.Call("Worker.Do", Call{Kind: callPut, Key: fmt.Sprint(written), Value: "small", Timeout: patience}, &out))
		if written++; out.Err != "" {
			must(t, errors.New(out.Err))
		}
	}
	must(t, <-compacted)

	// The updates are gone, and one snapshot has taken their place.
	seg, err := openStore(t, url).Open(t.Context(), mapName)
	must(t, err)
	eventually(t, func() error {
		records, err := read(t.Context(), seg, 0)
		bytes := 0
		for _, record := range records {
			bytes += len(record)
		}
		if err == nil && (bytes < entries*size || bytes >= 2*entries*size) {
			return fmt.Errorf("the log holds %d bytes", bytes)
		}
		return err
	})

	want := summaryOf(t, writer)
	if want.Entries != entries+written || want.Revision != uint64(entries+written) {
		t.Errorf("after %d writes the writer has %+v", entries+written, want)
	}
	if got := summaryOf(t, startWorker(t, Setup{URL: url})); got != want {
		t.Errorf("a new process has %+v, want %+v", got, want)
	}
}
