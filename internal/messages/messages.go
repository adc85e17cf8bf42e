// Package messages lets package wire store protobuf messages without importing the
// protobuf library.
package messages

import "github.com/syncgen/syncgen/internal/schema"

// Package runtime/protobuf sets these when it is initialized. In a program that does
// not import it, they are nil.
var (
	Marshal   func(message any) ([]byte, error)
	Unmarshal func(data []byte, message any) error
	Describe  func(message any) schema.Proto
)
