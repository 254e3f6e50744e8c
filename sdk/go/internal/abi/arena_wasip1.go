package abi

import "unsafe"

// The host calls cabi_realloc for room for what it passes in, and no import may be called until that returns.
// Go's collector, scheduler and stack growth all read the clock, which is an import. So cabi_realloc stays
// clear of the three: it never checks its stack, and it takes pages from the allocator beneath the heap.

//go:linkname memAlloc runtime.memAlloc
func memAlloc(size uintptr) unsafe.Pointer

//go:linkname memFree runtime.memFree
func memFree(start unsafe.Pointer, size uintptr)

//go:linkname systemstack runtime.systemstack
func systemstack(work func())

const page = 64 << 10

// chunk is the head of some pages.
type chunk struct{ previous, size uintptr }

// It holds no pointers, whose writes would involve the collector.
var arena struct{ last, next, end, wanted uintptr }

// Most answers fit in here.
var first [page / 8]uint64

func init() {
	// What was taken so far is the state of the WASI adapter, which stays.
	arena.last = 0
	Release()
}

//go:wasmexport cabi_realloc
//go:nosplit
func realloc(old, oldSize, align, size uint32) uint32 {
	start := (arena.next + uintptr(align) - 1) &^ (uintptr(align) - 1)
	if arena.end == 0 || start+uintptr(size) > arena.end {
		arena.wanted = uintptr(size)
		systemstack(addChunk)
		start = arena.next
	}
	arena.next = start + uintptr(size)
	if oldSize > 0 {
		copy(unsafe.Slice((*byte)(unsafe.Add(nil, start)), size), unsafe.Slice((*byte)(unsafe.Add(nil, old)), oldSize))
	}
	return uint32(start)
}

func addChunk() {
	const head = unsafe.Sizeof(chunk{})
	size := (head + arena.wanted + page - 1) &^ (page - 1)
	start := memAlloc(size)
	*(*chunk)(start) = chunk{arena.last, size}
	arena.last, arena.next, arena.end = uintptr(start), uintptr(start)+head, uintptr(start)+size
}

// Release frees all that the host has passed in.
func Release() {
	for arena.last != 0 {
		start := unsafe.Add(nil, arena.last)
		head := *(*chunk)(start)
		arena.last = head.previous
		systemstack(func() { memFree(start, head.size) })
	}
	arena.next = uintptr(unsafe.Pointer(&first))
	arena.end = arena.next + page
}
