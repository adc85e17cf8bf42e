package wire

import (
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestBigFloatsAreExact(t *testing.T) {
	floats := []*big.Float{
		new(big.Float), new(big.Float).Neg(new(big.Float)), new(big.Float).SetInf(true),
		big.NewFloat(0), big.NewFloat(math.Copysign(0, -1)), big.NewFloat(0.1), big.NewFloat(-1.5),
		new(big.Float).SetPrec(1), new(big.Float).SetPrec(64), new(big.Float).SetInt64(7),
		new(big.Float).SetMantExp(big.NewFloat(0.75), big.MaxExp), new(big.Float).SetMantExp(big.NewFloat(0.75), big.MinExp),
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 2000 {
		prec := []uint{64, 1 + random.UintN(300)}[i%2]
		f := new(big.Float).SetPrec(prec).Quo(big.NewFloat(random.NormFloat64()), big.NewFloat(3))
		if i%3 == 0 {
			f.SetInt64(1)
		}
		floats = append(floats, f.SetMantExp(f, random.IntN(2000)-1000))
	}
	for _, want := range floats {
		data, err := encoded(want)
		if err != nil {
			t.Fatalf("%s at %d bits: %v", want.Text('p', 0), want.Prec(), err)
		}
		for _, got := range []*big.Float{must(decoded[*big.Float](data)), must(cloned(&want))} {
			if got.Cmp(want) != 0 || got.Prec() != want.Prec() || got.Signbit() != want.Signbit() || got.Acc() != big.Exact {
				t.Fatalf("%s at %d bits came back as %s at %d", want.Text('p', 0), want.Prec(), got.Text('p', 0), got.Prec())
			}
		}
		if err := new(big.Float).UnmarshalText(must(marshalFloat(want))); err != nil {
			t.Fatal(err)
		}
	}
	stores(t, new(big.Float).SetPrec(4).SetFloat64(1.5), "69 306231313030702d33") // 0b1100p-3
	stores(t, new(big.Float).SetPrec(64).SetFloat64(1.5), "63 312e35")
}

func TestBigFloatsThatTextCannotHold(t *testing.T) {
	for mend, f := range map[string]*big.Float{"SetMode": big.NewFloat(1).SetMode(big.ToZero), "SetPrec(0)": big.NewFloat(math.Inf(1))} {
		_, err := encoded(struct{ Rate *big.Float }{f})
		wantError(t, err, "Rate", mend)
		if got := must(cloned(&f)); got.Cmp(f) != 0 || got.Mode() != f.Mode() || got.Prec() != f.Prec() {
			t.Errorf("%v was copied as %v", f, got)
		}
	}
}

// A rounded value keeps two decimals in its text.
type rounded struct{ f float64 }

func (r rounded) MarshalText() ([]byte, error) { return strconv.AppendFloat(nil, r.f, 'f', 2, 64), nil }

func (r *rounded) UnmarshalText(text []byte) (err error) {
	r.f, err = strconv.ParseFloat(string(text), 64)
	return err
}

type (
	withEqual struct{ rounded }
	withCmp   struct{ rounded }
)

func (a withEqual) Equal(b withEqual) bool { return a.f == b.f }
func (a *withCmp) Cmp(b *withCmp) int      { return big.NewFloat(a.f).Cmp(big.NewFloat(b.f)) }

func TestAValueThatItsOwnMethodsChangeIsRefused(t *testing.T) {
	for f, changes := range map[float64]bool{0.25: false, 0.125: true, math.NaN(): false} {
		var equal, cmp Encoder
		var plain Encoder
		EncodeText(&equal, &withEqual{rounded{f}})
		EncodeText(&cmp, &withCmp{rounded{f}})
		EncodeText(&plain, &rounded{f})
		for _, err := range []error{equal.err, cmp.err, plain.err} {
			if changes {
				wantError(t, err, "wire.", "different value", "//syncgen:encode")
			} else if err != nil {
				t.Errorf("%v: %v", f, err)
			}
		}
	}
}

// A word is stored in lower case. It has an Equal method only as a caseless.
type (
	word     struct{ text string }
	caseless struct{ word }
)

func (w word) MarshalText() ([]byte, error) { return []byte(strings.ToLower(w.text)), nil }

func (w *word) UnmarshalText(text []byte) error {
	w.text = string(text)
	return nil
}

func (a caseless) Equal(b caseless) bool { return strings.EqualFold(a.text, b.text) }

// A cachedText remembers its text, and a seeded value draws a number when it is read.
type (
	cachedText struct{ text, cache string }
	seeded     struct{ seed uint64 }
)

func (c *cachedText) MarshalText() ([]byte, error) {
	c.cache = c.text
	return []byte(c.cache), nil
}

func (c *cachedText) UnmarshalText(text []byte) error {
	c.text = string(text)
	return nil
}

func (*seeded) MarshalText() ([]byte, error) { return []byte("x"), nil }

func (s *seeded) UnmarshalText([]byte) error {
	s.seed = rand.Uint64()
	return nil
}

func TestOnlyAChangeOfSenseIsRefused(t *testing.T) {
	var e Encoder
	EncodeText(&e, &word{"lower"})
	EncodeText(&e, &caseless{word{"Mixed"}})
	EncodeText(&e, &cachedText{text: "x"})
	EncodeText(&e, &seeded{7})
	EncodeText(&e, regexp.MustCompile(`^(?i)a+|[^b]\d{2,}$`))
	EncodeBinary(&e, rand.NewPCG(1, 2))
	chacha := rand.NewChaCha8([32]byte{1})
	for range 100 {
		chacha.Uint64()
		EncodeBinary(&e, chacha)
	}
	if e.err != nil {
		t.Fatal(e.err)
	}
	EncodeText(&e, &word{"Mixed"})
	wantError(t, e.err, "wire.word", "//syncgen:encode")
}

func TestAValueThatCannotBeStoredIsCopiedExactly(t *testing.T) {
	longest := regexp.MustCompile("a|ab")
	longest.Longest()
	_, err := encoded(struct{ Route *regexp.Regexp }{longest})
	wantError(t, err, "Route", "//syncgen:encode")
	if got := must(cloned(&longest)); got == longest || got.FindString("ab") != "ab" {
		t.Errorf("the copy finds %q", got.FindString("ab"))
	}
}
