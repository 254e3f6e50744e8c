// Package abi is wit/plugin.wit in the component model's canonical ABI.
//
// It is not generated, because the generator's runtime takes the host's answers from Go's heap, which can
// trap: see arena_wasip1.go. Released WIT types never change, so neither do these layouts.
package abi

import (
	"math"
	"time"
	"unsafe"
)

// Address is a place in the instance's memory.
type Address uint32

// Payload is the offset of a result's value or error.
const Payload = 8

func (a Address) pointer() unsafe.Pointer { return unsafe.Add(nil, a) }

// Tag reads the case of an enum, option, result or variant.
func (a Address) Tag() uint8 { return *(*uint8)(a.pointer()) }

// U16 reads a number.
func (a Address) U16() uint16 { return *(*uint16)(a.pointer()) }

// U32 reads a number.
func (a Address) U32() uint32 { return *(*uint32)(a.pointer()) }

func (a Address) view(length uint32) []byte { return unsafe.Slice((*byte)(a.pointer()), length) }

// Bytes copies a string or a list of bytes.
func (a Address) Bytes() []byte { return append([]byte{}, Address(a.U32()).view((a + 4).U32())...) }

// Text copies a string.
func (a Address) Text() string { return string(Address(a.U32()).view((a + 4).U32())) }

// OptionalText copies an optional string, and gives "" for none.
func (a Address) OptionalText() string {
	if a.Tag() == 0 {
		return ""
	}
	return (a + 4).Text()
}

// Delay reads an optional number of milliseconds, and gives 0 for none.
func (a Address) Delay() time.Duration {
	if a.Tag() == 0 {
		return 0
	}
	const longest = math.MaxInt64 / uint64(time.Millisecond)
	return time.Duration(min(*(*uint64)((a + 8).pointer()), longest)) * time.Millisecond
}

// List reads a list whose items are size bytes apart.
func List[T any](a Address, size int, read func(Address) T) []T {
	items := make([]T, (a + 4).U32())
	for index := range items {
		items[index] = read(Address(a.U32()) + Address(index*size))
	}
	return items
}
