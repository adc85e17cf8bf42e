package check

import (
	"go/types"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A hazard is a kind of fault, with its fix.
type hazard struct {
	what, fix string
	warning   bool
}

var (
	clock = hazard{what: "reads the clock",
		fix: "declare a runtime.Stamp as the mutator's first parameter and use its Time"}
	random = hazard{what: "draws a random value",
		fix: "draw it in the caller and pass it as a parameter, or use a runtime.Stamp's Revision"}
	environment = hazard{what: "depends on its process or machine",
		fix: "look the value up in the caller and pass it as a parameter"}
	inputOutput = hazard{what: "does I/O",
		fix: "every process replays a mutator, so do it in the caller and pass what it needs as a parameter"}
	localZone = hazard{what: "uses the local time zone",
		fix: "use UTC, as in time.Unix(n, 0).UTC(), or a time.FixedZone"}
	goroutine = hazard{what: "starts a goroutine",
		fix: "do the work in line, or in the caller"}
	channel = hazard{what: "uses a channel",
		fix: "return the value to the caller, or use Watch"}
	concurrency = hazard{what: "shares memory with other goroutines",
		fix: "keep the data in the state, where a mutator has it to itself"}
	capacity = hazard{what: "uses a slice's capacity, which is not stored",
		fix: "use len, or keep the limit in a field"}
	address = hazard{what: "prints a memory address",
		fix: "print the values that it points to, or give the type a String method"}
	mapOrder = hazard{what: "depends on the order of a map",
		fix: "use slices.Sorted(maps.Keys(m))"}
	unchecked = hazard{what: "escapes the determinism check",
		fix: "use plain Go, or mark the statement //syncgen:allow REASON"}
	unseen = hazard{what: "runs another module's code, which the determinism check cannot follow,", warning: true,
		fix: "if it gives the same result in every process, mark the statement //syncgen:allow REASON"}
	inC        = hazard{what: "calls into C, which the determinism check cannot see,", warning: true, fix: unseen.fix}
	pastLength = hazard{what: "reslices past a slice's length, into spare capacity that a snapshot does not keep", warning: true,
		fix: "append to it instead"}
	sameTime = hazard{what: "compares the address of a time zone, which a snapshot does not keep", warning: true,
		fix: "use Time.Equal, or compare the offsets"}
	zoneName = hazard{what: "uses the name of a time's zone, though only the offset is stored,", warning: true,
		fix: "put the time in its zone first with In, or use a layout with a numeric offset"}
	fused = hazard{what: "adds to a product of floats, which arm64 rounds differently from amd64", warning: true,
		fix: "round the product first, as in float64(a*b) + c, or use integers"}
	platform = hazard{what: "gets a result that depends on the operating system", warning: true,
		fix: "use package path, or work it out in the caller and pass it as a parameter"}
	inexact = hazard{what: "computes a float whose last bit can differ between processors", warning: true,
		fix: "round the result, or compute it in the caller and pass it as a parameter"}
)

// A rule classifies members of foreign packages. The first that matches decides.
type rule struct {
	// packages are import paths, less any major version. "p/..." includes p.
	packages string
	// members are patterns for names like "Now" and "Time.Add".
	members string
	hazard  *hazard // nil for what is safe
}

// rules lists what is safe in the standard library, so that whatever a later Go
// release adds is refused until someone has looked at it.
var rules = []rule{
	{"time", "Now Since Until Sleep After AfterFunc Tick NewTimer NewTicker Timer.* Ticker.*", &clock},
	{"time", "Local Time.Local Unix UnixMilli UnixMicro Parse", &localZone},
	{"time", "LoadLocation", &environment},
	{"fmt", "Print* Scan*", &inputOutput},
	{"math", "Exp* Log Log1* Log2 Pow Sin* Cos* Tan* A[stc]* Erf* Gamma Lgamma Hypot Cbrt [JY][01n]", &inexact},
	{"math/rand", "New* *.*", nil}, // a generator of one's own is as good as its seed
	{"math/rand crypto/rand hash/maphash", "*", &random},
	{"crypto/...", "GenerateKey*", &random},
	{"encoding/binary", "NativeEndian", &environment},
	{"encoding/gob", "*", &mapOrder},
	{"reflect", "DeepEqual", nil},
	{"reflect weak plugin", "*", &unchecked},
	{"sync sync/atomic context", "*", &concurrency},
	{"io", "Pipe", &concurrency},
	{"os", "*env Environ Expand* LookupEnv Hostname Get* Args Executable User* TempDir", &environment},
	{"runtime/... flag os/user", "*", &environment},
	{"net", "IP* Parse* CIDRMask SplitHostPort JoinHostPort HardwareAddr.*", nil},
	{"net/http", "StatusText CanonicalHeaderKey Header.*", nil},
	{"path/filepath", "Abs EvalSymlinks Glob Walk*", &inputOutput},
	{"path/filepath mime", "*", &platform},
	{"text/template html/template net/textproto", "*ParseFiles *ParseGlob Dial", &inputOutput},
	{"database/sql database/sql/driver", "Null*.* Valuer.Value Scanner.Scan", nil},
	{"io/fs", "FileMode.* ValidPath", nil},
	{"bufio bytes cmp compress/... container/... crypto crypto/aes crypto/cipher crypto/ed25519 crypto/hkdf " +
		"crypto/hmac crypto/md5 crypto/pbkdf2 crypto/sha1 crypto/sha256 crypto/sha3 crypto/sha512 crypto/subtle " +
		"embed encoding/... errors fmt go/token go/version hash/... html/... index/... io iter maps math/... " +
		"net/mail net/netip net/textproto net/url path regexp/... slices sort strconv strings text/... time " +
		"unicode/... unique", "*", nil},

	{source.RuntimePath, "Clone", nil},
	{"google.golang.org/protobuf/proto", "Clone CloneOf Equal Merge Reset Size Unmarshal Bool Float* Int* Uint* String", nil},
	{"google.golang.org/protobuf/types/known/timestamppb", "Now", &clock},
	{"google.golang.org/protobuf/types/known/...", "*.String *.MarshalJSON", &unseen},
	{"google.golang.org/protobuf/types/known/timestamppb google.golang.org/protobuf/types/known/durationpb " +
		"google.golang.org/protobuf/types/known/wrapperspb google.golang.org/protobuf/types/known/structpb", "*", nil},

	{"github.com/google/uuid", "New NewString NewRandom NewUUID NewV6 NewV7 NewDCE* GetTime NodeID ClockSequence", &random},
	{"github.com/gofrs/uuid github.com/satori/go.uuid", "NewV[12467]* *.NewV[12467]*", &random},
	{"github.com/oklog/ulid", "Make Now DefaultEntropy MustNewDefault", &random},
	{"github.com/rs/xid github.com/segmentio/ksuid", "New NewWithTime NewRandom*", &random},
	{"github.com/matoous/go-nanoid github.com/jaevor/go-nanoid github.com/nats-io/nuid github.com/bwmarrin/snowflake " +
		"github.com/sony/sonyflake github.com/lithammer/shortuuid github.com/brianvoe/gofakeit golang.org/x/exp/rand", "*", &random},
	{"golang.org/x/crypto/bcrypt", "GenerateFromPassword", &random},
	{"golang.org/x/exp/maps", "Keys Values", &mapOrder},
	{"github.com/samber/lo", "Keys Values UniqKeys UniqValues Entries ToPairs MapToSlice Invert FindKey*", &mapOrder},
	{"github.com/samber/lo", "Shuffle Sample* RandomString", &random},
	{"golang.org/x/time/rate github.com/jonboulle/clockwork github.com/benbjohnson/clock", "*", &clock},
	{"golang.org/x/sync/...", "*", &concurrency},
	{"go.uber.org/zap/... github.com/sirupsen/logrus github.com/rs/zerolog/... k8s.io/klog github.com/golang/glog " +
		"github.com/prometheus/client_golang/... go.opentelemetry.io/... golang.org/x/sys/...", "*", &inputOutput},
	{"github.com/google/uuid github.com/gofrs/uuid github.com/satori/go.uuid github.com/oklog/ulid github.com/rs/xid " +
		"github.com/segmentio/ksuid github.com/shopspring/decimal github.com/cockroachdb/apd github.com/govalues/... " +
		"github.com/holiman/uint256 github.com/Masterminds/semver github.com/cespare/xxhash github.com/pkg/errors " +
		"golang.org/x/exp/maps golang.org/x/exp/slices golang.org/x/mod/semver golang.org/x/text/...", "*", nil},
}

var (
	majorVersion = regexp.MustCompile(`/v\d+$`)
	clockName    = regexp.MustCompile(`^(Now|Since|Until|Today)([A-Z]|$)`)
	randomName   = regexp.MustCompile(`Rand(om)?([A-Z]|$)|^Shuffle|^New(UUID|ULID|GUID|ID|V[147])$`)
)

// ruleFor returns what the rules say of a foreign function or variable: a hazard,
// or nil if it is safe.
func ruleFor(obj types.Object) (h *hazard, listed bool) {
	if _, isVar := obj.(*types.Var); isVar && source.IsError(obj.Type()) || source.IsLocking(obj) {
		return nil, true
	}
	pkg, member := majorVersion.ReplaceAllString(source.Path(obj), ""), source.Member(obj)
	for _, r := range rules {
		if r.matches(pkg, member) {
			return r.hazard, true
		}
	}
	return nil, false
}

// classify says what is wrong with using a foreign function or variable whose
// source is not read. It returns nil if nothing is.
func classify(obj types.Object) *hazard {
	switch h, listed := ruleFor(obj); {
	case listed:
		return h
	case source.IsStandard(obj), takesContext(obj):
		return &inputOutput
	case clockName.MatchString(obj.Name()):
		return &clock
	case randomName.MatchString(obj.Name()):
		return &random
	}
	return &unseen
}

func (r rule) matches(pkg, member string) bool {
	return slices.ContainsFunc(strings.Fields(r.packages), func(pattern string) bool {
		tree, isTree := strings.CutSuffix(pattern, "/...")
		return pkg == tree || isTree && strings.HasPrefix(pkg, tree+"/")
	}) && slices.ContainsFunc(strings.Fields(r.members), func(pattern string) bool {
		ok, _ := path.Match(pattern, member) // the patterns are well formed
		return ok
	})
}

func takesContext(obj types.Object) bool {
	fn, ok := obj.(*types.Func)
	return ok && types.TypeString(source.ParamType(fn.Signature(), 0), nil) == "context.Context"
}
