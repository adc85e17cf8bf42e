package wire

import (
	"bytes"
	"database/sql"
	"errors"
	"math/big"
	"net/netip"
	"sync"
	"testing"
	"time"
	"unsafe"
)

func refusalOf[T any]() error {
	_, err := TypeArgOf[home, T]().Shape()
	return err
}

func TestRefusedTypeArguments(t *testing.T) {
	type job struct {
		Hooks []func()
		Done  chan int
		Err   error
		Once  sync.Once
		Raw   unsafe.Pointer
		Buf   *bytes.Reader
		Cache int `cbor:"-"`
		Old   int `cbor:"New"`
		New   int
		Near  map[[2]float32]int
		Seen  map[struct{ P *int }]bool
	}
	wantError(t, refusalOf[job](),
		"job.Hooks[i]: a function", "job.Done: a channel", "job.Err: the interface", "job.Once: sync.Once", "//syncgen:encode",
		"job.Raw: an unsafe.Pointer", "job.Buf: bytes.Reader has private fields", `job.Cache: cbor:"-"`,
		`job.New: another field is stored as "New"`, "job.Near: a float", "job.Seen: a pointer")

	_, err := KeyArgOf[home, float64]().Shape()
	wantError(t, err, "float64]bool: a float in a map key")
	must(KeyArgOf[home, netip.Addr]().Shape())
	_, err = encoded(func() {})
	wantError(t, err, "a function")
}

// elsewhere is a Home from which this package's types are foreign.
type elsewhere = time.Month

func TestPromotedMethodsDoNotStandForTheWhole(t *testing.T) {
	type stamped struct {
		time.Time
		note string
	}
	_, err := TypeArgOf[elsewhere, stamped]().Shape()
	wantError(t, err, "has private fields")
	if got := must(decoded[stamped](must(encoded(stamped{note: "kept"})))); got.note != "kept" {
		t.Errorf("got %+v", got)
	}
}

// A moody value marshals as it is told to.
type moody struct{ mood string }

var errMoody = errors.New("moody")

func (m moody) MarshalText() ([]byte, error) {
	switch m.mood {
	case "fail":
		return nil, errMoody
	case "panic":
		panic("moody")
	}
	return []byte(m.mood), nil
}

func (m *moody) UnmarshalText(text []byte) error {
	if string(text) == "unreadable" {
		return errMoody
	}
	m.mood = string(bytes.ToLower(text))
	return nil
}

func TestMarshallingFailures(t *testing.T) {
	for mood, want := range map[string]string{
		"fail":       "V[1]: marshalling wire.moody: moody",
		"panic":      "V[1]: marshalling wire.moody: panic: moody",
		"unreadable": "V[1]: unmarshalling wire.moody: moody",
	} {
		_, err := EncodeState(nil, &sql.Null[[]moody]{V: []moody{{"fine"}, {mood}}}, EncodeAny[elsewhere])
		wantError(t, err, want)
	}
}

func TestKeysMustSurvive(t *testing.T) {
	_, err := EncodeState(nil, &map[caseless]int{{word{"LOUD"}}: 1}, EncodeAny[elsewhere])
	wantError(t, err, "would not equal itself")

	type state struct{ Days map[time.Time]int }
	zoned := time.Unix(1, 0).In(time.FixedZone("IST", 19800))
	_, err = encoded(state{map[time.Time]int{zoned: 1}})
	wantError(t, err, "state.Days", "call UTC")

	replayed := must(decoded[time.Time](must(encoded(zoned))))
	days := must(decoded[state](must(encoded(state{map[time.Time]int{zoned.UTC(): 1, replayed: 2}})))).Days
	if days[zoned.UTC()] != 1 || days[replayed] != 2 {
		t.Errorf("keys are lost: %v", days)
	}
}

func TestEqualValuesThatMarshalThemselvesHaveEqualBytes(t *testing.T) {
	worked := big.NewInt(5)
	worked.Sub(worked, worked)
	data := must(encoded(worked))
	if again := must(encoded(must(decoded[*big.Int](data)))); !bytes.Equal(data, again) {
		t.Errorf("zero is %x, but %x once decoded", data, again)
	}
}

func TestPlainValuesAreNotCopied(t *testing.T) {
	type point struct{ X, Y int }
	if !IsPlain[home, point]() || IsPlain[home, time.Time]() || IsPlain[home, netip.Addr]() || IsPlain[home, []int]() {
		t.Error("only the point is plain")
	}
	allocs := testing.AllocsPerRun(10, func() {
		CopyAny[home]("a")
		CopyAny[home](point{})
		CopyAny[home](time.Time{})
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}
