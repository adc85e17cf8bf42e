package samples

import (
	"maps"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/syncgen/syncgen/integration/internal/servers"
)

type natsDump struct {
	Config       jetstream.StreamConfig
	LastSequence uint64
	Messages     []struct {
		Sequence uint64
		Subject  string
		Header   nats.Header
		Data     []byte
	}
}

// loadNATS gives each message its old sequence, since positions are made of those.
// Messages that are purged afterwards fill the gaps.
func loadNATS(t *testing.T, sample string) string {
	t.Helper()
	ctx, dump := t.Context(), readJSON[natsDump](t, sample+".json")
	server := servers.NATS(t, servers.Config{})
	conn, err := nats.Connect(server.Addrs()[0])
	must(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	must(t, err)
	stream, err := js.CreateStream(ctx, dump.Config)
	must(t, err)

	messages := map[uint64]*nats.Msg{}
	for _, m := range dump.Messages {
		// The server would test these conditions again, against messages that are gone.
		maps.DeleteFunc(m.Header, func(name string, _ []string) bool { return strings.HasPrefix(name, "Nats-Expected-") })
		messages[m.Sequence] = &nats.Msg{Subject: m.Subject, Header: m.Header, Data: m.Data}
	}
	filler := dump.Config.Name + ".log.filler.filler"
	for sequence := uint64(1); sequence <= dump.LastSequence; sequence++ {
		message := messages[sequence]
		if message == nil {
			message = nats.NewMsg(filler)
		}
		_, err := js.PublishMsg(ctx, message)
		must(t, err)
	}
	must(t, stream.Purge(ctx, jetstream.WithPurgeSubject(filler)))

	info, err := stream.Info(ctx)
	must(t, err)
	if got := info.State; got.LastSeq != dump.LastSequence || got.Msgs != uint64(len(messages)) {
		t.Fatalf("loaded %d messages through sequence %d, want %d through %d", got.Msgs, got.LastSeq, len(messages), dump.LastSequence)
	}
	return server.URL(dump.Config.Name)
}
