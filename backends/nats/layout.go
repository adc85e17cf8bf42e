package nats

import (
	"math/rand/v2"
	"regexp"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/syncgen/syncgen/backends/internal/remote"
)

// A layout is the name of a stream S, and gives the subjects in it:
//
//	S.name.DIGEST.EPOCH  one message: a log's name, or a tombstone
//	S.log.EPOCH.rec      an empty birth message, the records, at last a tombstone
//	S.log.EPOCH.cut      one message: the position of the last record dropped
//	S.log.spare.room     one message, which only takes up space: see [spareSize]
//	S.sync               one empty message, the latest barrier
//
// A record's position is its sequence less that of the birth message.
//
// No append ever expects an empty subject, which a purge would bring back, and
// every subject that is written or purged holds the epoch, so an old handle
// cannot reach a later log of its name, even in a recreated stream.
type layout string

const (
	formatKey     = "syncgen.format"     // in the stream's metadata
	durabilityKey = "syncgen.durability" // in the stream's metadata: a [durability]
	birthHeader   = "Syncgen-Birth"      // on a name: the sequence of the birth message
	deletedHeader = "Syncgen-Deleted"    // makes a tombstone
	copyHeader    = "Syncgen-Copy"       // on a record: its data again, for the feed
)

func (s layout) name(digest, epoch string) string { return string(s) + ".name." + digest + "." + epoch }
func (s layout) log(epoch, kind string) string    { return string(s) + ".log." + epoch + "." + kind }
func (s layout) sync() string                     { return string(s) + ".sync" }

func (s layout) spare() string { return s.log("spare", "room") }

// nameAlias returns, at random, one of several patterns that match only a log's
// name subject. None is the one that [client.leaderLast] uses.
func (s layout) nameAlias(digest, epoch string) string {
	stream := string(s)
	prefixes := [...]string{stream + ".*." + digest, "*.*." + digest, stream + ".name.*", "*.name.*", stream + ".*.*", "*.*.*"}
	return prefixes[rand.IntN(len(prefixes))] + "." + epoch
}

// recAlias matches the rec subject and no other.
func (s layout) recAlias(epoch string) string { return string(s) + ".*." + epoch + ".rec" }

// news is not stored. The server repeats there the headers of what it has
// committed on the rec subject.
func (s layout) news(epoch string) string { return string(s) + ".news." + epoch }

var validStream = regexp.MustCompile(`^[A-Za-z0-9_-]{1,128}$`)

func (s layout) config(replicas int, maxBytes int64, declared durability) jetstream.StreamConfig {
	metadata := map[string]string{formatKey: remote.Format}
	if declared != undeclared {
		metadata[durabilityKey] = string(declared)
	}
	return jetstream.StreamConfig{
		Name:        string(s),
		Description: "Shared states of syncgen",
		Metadata:    metadata,
		Subjects:    []string{s.name("*", "*"), s.log("*", "*"), s.sync()},
		Storage:     jetstream.FileStorage,
		Replicas:    replicas,
		MaxBytes:    maxBytes,
		Discard:     jetstream.DiscardNew,
		AllowDirect: true,
		AllowRollup: true,
		DenyDelete:  true,
		RePublish:   &jetstream.RePublish{Source: s.log("*", "rec"), Destination: s.news("{{wildcard(1)}}"), HeadersOnly: true},
	}
}
