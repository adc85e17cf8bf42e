package check

import (
	"go/types"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A hazard is a way for code to differ between processes, with its fix.
type hazard struct {
	what, fix string
	// irreversible says that it has an effect which a failed call could not undo.
	irreversible bool
}

const inCaller = "do it in the caller, and pass what the mutator needs as a parameter"

var (
	inputOutput = hazard{"does I/O", "a call may run again or be undone, so " + inCaller, true}
	goroutine   = hazard{"starts a goroutine", "do the work in line, or in the caller", true}
	channel     = hazard{"uses a channel", "return the value to the caller, or use Watch", true}
	setting     = hazard{"changes its process's environment", "a call may run again or be undone, so do it in the caller", true}

	clock        = hazard{what: "reads the clock", fix: "declare a runtime.Stamp as the mutator's first parameter and use its Time"}
	random       = hazard{what: "draws a random value", fix: "pass it as a parameter, or use a runtime.Stamp's Revision"}
	environment  = hazard{what: "depends on its process or machine", fix: inCaller}
	logging      = hazard{what: "logs", fix: "log in the caller"}
	callersOwn   = hazard{what: "takes its caller's context", fix: "remove the parameter: the generated method has one anyway"}
	localZone    = hazard{what: "uses the local time zone", fix: "use UTC, as in time.Unix(n, 0).UTC()"}
	zoneRules    = hazard{what: "uses the rules of a time zone, which each machine has for itself,", fix: "call UTC first"}
	zoneNames    = hazard{what: "parses the name of a time zone, which depends on the local one,", fix: inCaller}
	logsInvalid  = hazard{what: "logs what is not valid", fix: inCaller}
	sameTime     = hazard{what: "compares the addresses of time zones", fix: "use Time.Equal"}
	concurrency  = hazard{what: "shares memory with other goroutines", fix: "keep the data in the state, where a mutator has it to itself"}
	capacity     = hazard{what: "uses a slice's capacity, which is not stored", fix: "use len and append, or keep the limit in a field"}
	address      = hazard{what: "may print a memory address", fix: "print the values that it points to, or give the type a String method"}
	inexact      = hazard{what: "computes a float whose last bit can differ between processors", fix: inCaller}
	mapOrder     = hazard{what: "depends on the order of a map", fix: "use slices.Sorted(maps.Keys(m))"}
	typeArgument = hazard{what: "may call a method of a type argument", fix: inCaller}
	waiver       = hazard{what: "has a //syncgen:allow", fix: "remove it, if nothing is refused without it"}
	unchecked    = hazard{what: "escapes the determinism check", fix: "use plain Go"}
	unseen       = hazard{what: "runs code that is not known to be pure", fix: inCaller}
)

// A rule classifies members of foreign packages. The first that matches decides.
type rule struct {
	// packages are import paths, less any major version. "p/..." includes p.
	packages string
	// members are patterns for names like "Now" and "Time.Add".
	members string
	hazard  *hazard // nil for what is safe
}

// ioPackages are the standard packages whose members do I/O unless a rule says otherwise.
const ioPackages = "os/... syscall io/fs io/ioutil net net/http/... net/rpc/... net/smtp crypto/tls database/sql/..."

// rules lists what is safe in the standard library, so that whatever a later Go
// release adds is doubted until someone has looked at it.
var rules = []rule{
	{"time", "Now Since Until Sleep", &clock},
	{"time context", "AfterFunc", &goroutine},
	{"time", "After Tick NewTimer NewTicker Timer.* Ticker.*", &channel},
	{"time", "Local Time.Local Unix UnixMilli UnixMicro Parse", &localZone},
	{"time", "Time.AddDate Time.Location Time.Zone Time.String Time.IsDST Time.ZoneBounds", &zoneRules},
	{"time", "LoadLocation", &environment},
	{"bytes", "Buffer.Cap Buffer.Available", &capacity},
	{"fmt", "Scan*", &inputOutput},
	{"fmt", "Print*", &logging},
	{"os", "Stdout Stderr", &logging},
	{"log/... expvar", "*", &logging},
	{"math", "Exp* Log Log1* Log2 Pow Sin* Cos* Tan* A[stc]* Erf* Gamma Lgamma Hypot Cbrt [JY][01n]", &inexact},
	{"math/rand", "New* *.*", nil}, // a generator of one's own is as good as its seed
	{"math/rand crypto/rand hash/maphash", "*", &random},
	{"crypto/...", "GenerateKey*", &random},
	{"encoding/binary", "NativeEndian", &environment},
	{"encoding/gob", "*", &mapOrder},
	{"reflect", "DeepEqual", nil},
	{"reflect weak plugin", "*", &unchecked},
	{"sync", "WaitGroup.Go", &goroutine},
	{"sync sync/atomic", "*", &concurrency},
	{"context", "*", &environment},
	{"io", "Pipe", &channel},
	{"os", "Setenv Unsetenv Clearenv", &setting},
	{"os", "*env Environ Expand* LookupEnv Hostname Get* Args Executable User* TempDir", &environment},
	{"runtime/... flag os/user", "*", &environment},
	{"net", "IP.* IPMask.* IPNet.* IPv[46]* Parse* CIDRMask SplitHostPort JoinHostPort HardwareAddr.* " +
		"IPAddr.* TCPAddr.* UDPAddr.* UnixAddr.* *AddrFromAddrPort", nil},
	{"net/http", "StatusText CanonicalHeaderKey Header.* DetectContentType ParseHTTPVersion ParseCookie Cookie.Valid Protocols.* " +
		"*.ProtoAtLeast Request.*BasicAuth Request.Cookie* Request.*PathValue Request.Referer Request.UserAgent Response.Location", nil},
	{"net/http", "ParseTime ParseSetCookie Response.Cookies", &zoneNames},
	{"net/http", "Cookie.String Request.AddCookie", &logsInvalid},
	{"net/http", "NewRequest* Request.Clone Request.Context Request.WithContext NoBody", &unseen},
	{"net/http/httptest", "NewRecorder NewRequest* ResponseRecorder.*", &unseen},
	{"net/http/httputil", "NewChunked*", &unseen},
	{"net/http/cookiejar", "*", &clock},
	{"crypto/tls", "CipherSuiteName VersionName", nil},
	{"crypto/tls", "*CipherSuites X509KeyPair", &environment},
	{"io/ioutil", "ReadAll NopCloser Discard", nil},
	{"path/filepath", "Abs EvalSymlinks Glob Walk*", &inputOutput},
	{"path/filepath mime", "*", &environment},
	{"text/template html/template net/textproto", "*ParseFiles *ParseGlob Dial", &inputOutput},
	{"archive/zip debug/... go/parser", "Open OpenReader ParseDir", &inputOutput},
	{"database/sql database/sql/driver", "Null*.* NotNull.* Valuer.Value Scanner.Scan Named IsValue IsScanValue", nil},
	{"io/fs", "FileMode.* ValidPath", nil},
	{"os", "Is* NewSyscallError", &environment},
	{ioPackages, "*.String *.Error *.Unwrap *.Is *.Timeout *.Temporary Addr.Network", &unseen}, // These only describe a value.
	{ioPackages, "*", &inputOutput},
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
	{"golang.org/x/sync/errgroup", "*", &goroutine},
	{"golang.org/x/sys/...", "*", &inputOutput},
	{"go.uber.org/zap/... github.com/sirupsen/logrus github.com/rs/zerolog/... k8s.io/klog github.com/golang/glog " +
		"github.com/prometheus/client_golang/... go.opentelemetry.io/...", "*", &logging},
	{"github.com/google/uuid github.com/gofrs/uuid github.com/satori/go.uuid github.com/oklog/ulid github.com/rs/xid " +
		"github.com/segmentio/ksuid github.com/shopspring/decimal github.com/cockroachdb/apd github.com/govalues/... " +
		"github.com/holiman/uint256 github.com/Masterminds/semver github.com/cespare/xxhash github.com/pkg/errors " +
		"golang.org/x/exp/maps golang.org/x/exp/slices golang.org/x/mod/semver golang.org/x/text/...", "*", nil},
}

var majorVersion = regexp.MustCompile(`/v\d+$`)

// ruleFor returns what the rules say of a foreign function or variable: a hazard,
// or nil if it is safe.
func ruleFor(obj types.Object) (h *hazard, listed bool) {
	if isSentinel(obj) || source.IsLocking(obj) {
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

// classify returns the hazard in using a foreign function, variable or constant, or nil.
func classify(obj types.Object) *hazard {
	switch h, listed := ruleFor(obj); {
	case listed:
		return h
	case takesContext(obj):
		return &inputOutput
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
