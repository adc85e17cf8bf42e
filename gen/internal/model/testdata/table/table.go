// Package table lists types, one a field, that the generator and the reflection in
// package wire must judge alike. Those whose names begin with No are refused.
package table

import (
	"bytes"
	"container/list"
	"database/sql"
	"encoding/json"
	"math/big"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unique"
	"unsafe"

	"google.golang.org/protobuf/types/known/timestamppb"
)

//syncgen:state
type Table struct {
	Basic    map[uintptr][2]complex64
	Months   []time.Month
	Deadline deadline
	Null     sql.NullTime
	Raw      json.RawMessage
	Network  net.IPNet
	Prefix   map[netip.Prefix]*big.Rat
	Pattern  *regexp.Regexp
	Link     url.URL
	Own      own
	Guarded  guarded
	Any      map[string]any
	Empty    map[empty]int
	Zone     *time.Location
	Buffer   *bytes.Buffer
	Builder  strings.Builder
	Handles  map[unique.Handle[string]]bool
	Message  []*timestamppb.Timestamp

	NoFunc       func()
	NoChan       []chan int
	NoUnsafe     unsafe.Pointer
	NoCases      error
	NoList       *list.List
	NoAtomic     atomic.Int64
	NoMutexes    []sync.Mutex
	NoZone       time.Location
	NoMessage    timestamppb.Timestamp
	NoFloatKey   map[[1]float32]int
	NoPointerKey map[*time.Location]int
	NoSkipped    skipped
	NoRepeated   repeated
}

type (
	deadline time.Time
	empty    interface{}
	own      struct {
		time.Time
		note string `cbor:"Note,omitempty"`
		_    func()
	}
	guarded struct {
		sync.RWMutex
		shards [4]*sync.Mutex
		Next   *guarded
	}
	skipped struct {
		A int `cbor:"-"`
	}
	repeated struct {
		A int
		B int `cbor:"A"`
	}
)
