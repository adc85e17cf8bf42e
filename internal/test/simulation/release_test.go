package simulation

import (
	"context"
	"embed"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/syncgen/syncgen/internal/test/simulation/vault"
	"github.com/syncgen/syncgen/internal/test/simulation/vault/second"
	"github.com/syncgen/syncgen/internal/test/simulation/vault/third"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/runtime/verify"
	"github.com/syncgen/syncgen/runtime/wire"
)

// A release is the code that a process runs.
type release string

const (
	release1 release = "first"
	mended   release = "mended" // the first with another Gamble, so it can run the first's other calls
	stale    release = "stale"  // the first, edited and not generated again
	release2 release = "second"
	release3 release = "third"
	version2 release = "version 2"
)

// bonus returns what the release adds to a deposit.
func (r release) bonus() int {
	return map[release]int{release2: second.Bonus, release3: third.Bonus}[r]
}

// offers reports whether the release has the method for a kind of operation.
func (r release) offers(k kind) bool {
	switch k {
	case gift:
		return r == release3
	case move:
		return slices.Contains([]release{release1, mended, stale}, r)
	case gamble, printing:
		return r != release3 && r != version2
	default:
		return true
	}
}

// A flaw is a way in which the generator has misjudged the program.
type flaw string

const (
	sound           flaw = "none"
	wrongFootprints flaw = "wrong footprints"
	wrongFailsClean flaw = "wrong fails-clean"
	wrongReplayable flaw = "wrong about Gamble being deterministic"
)

// A binary says how a process was built.
type binary struct {
	release release
	flaw    flaw
	size    size
	luck    func() int
}

const stateName = "vault"

func (b binary) initial() vault.Vault {
	return vault.Vault{
		Books: vault.NewBooks(b.size.papers), Boxes: map[int]vault.Box{0: {}}, Ballast: strings.Repeat("x", b.size.ballast), Luck: b.luck,
	}
}

func (b binary) open(ctx context.Context, store segment.Store, opts ...runtime.Option) (client, error) {
	switch v := b.initial(); b.release {
	case release2:
		s, err := runtime.Open(ctx, store, stateName, alter(b, second.Schema()), second.Vault(v), opts...)
		return secondClient{&second.SharedVault{Synchronizer: s}, generic[second.Vault]{s, lookAtSecond}}, err
	case release3:
		initial := third.Vault{Books: v.Books, Boxes: map[int]third.Box{0: {}}, Ballast: v.Ballast}
		s, err := runtime.Open(ctx, store, stateName, alter(b, third.Schema()), initial, opts...)
		return thirdClient{&third.SharedVault{Synchronizer: s}, generic[third.Vault]{s, lookAtThird}}, err
	case version2:
		s, err := runtime.Open(ctx, store, stateName, alter(b, vault.Schema2()), vault.Vault2{Ledger: v.Books}, opts...)
		return version2Client{&vault.SharedVault2{Synchronizer: s}, generic[vault.Vault2]{s, lookAtVersion2}}, err
	default:
		s, err := runtime.Open(ctx, store, stateName, alter(b, vault.Schema()), v, opts...)
		return firstClient{&vault.SharedVault{Synchronizer: s}, generic[vault.Vault]{s, lookAtFirst}}, err
	}
}

var gambleBody = regexp.MustCompile(`(update Gamble\(.*body=)\w+`)

// alter makes generated code into that of the binary.
func alter[S any](b binary, s *runtime.Schema[S]) *runtime.Schema[S] {
	switch b.release {
	case mended:
		s.Description = gambleBody.ReplaceAllString(s.Description, "${1}0123456789abcdef")
	case stale:
		s.Source = &verify.Source{Files: embed.FS{}, Common: s.Source.Common}
	default:
	}
	for i := range s.Mutators {
		m := &s.Mutators[i]
		// The later releases share the first's books. The generator cannot vouch for another
		// package, so the simulation does.
		if m.Code == "" && (m.ID != "Gamble" || b.flaw == wrongReplayable) {
			m.Code = m.ID + " of " + string(b.release)
		}
		if b.flaw == wrongFootprints || b.release == stale {
			m.Footprint = func(*wire.Footprint, runtime.Update[S], *S, runtime.Stamp) {}
		}
		if b.flaw == wrongFailsClean || b.release == stale {
			m.FailsClean = true
		}
	}
	return s
}

// withSkew sets a handle's clock off by d. The runtime offers users no such option.
func withSkew(d time.Duration) runtime.Option {
	set := func(options []reflect.Value) []reflect.Value {
		options[0].Elem().FieldByName("Skew").SetInt(int64(d))
		return []reflect.Value{reflect.Zero(reflect.TypeFor[error]())}
	}
	return reflect.MakeFunc(reflect.TypeFor[runtime.Option](), set).Interface().(runtime.Option)
}
