package abi

import (
	"strings"
	"time"
	"unsafe"
)

// Valid replaces what is not UTF-8, on which the host would trap.
func Valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// Some is the tag of an optional string, where "" is none.
func Some(text string) bool { return text != "" }

// Words lays out records and lists for the host to read. Its texts live for as long as it does.
type Words struct {
	words []uint32
	texts []string
}

// Number adds numbers or tags.
func (w *Words) Number(numbers ...uint32) { w.words = append(w.words, numbers...) }

// Text adds a string.
func (w *Words) Text(text string) {
	text = Valid(text)
	// This also puts the text on the heap, where it does not move.
	w.texts = append(w.texts, text)
	w.Number(uint32(uintptr(unsafe.Pointer(unsafe.StringData(text)))), uint32(len(text)))
}

// OptionalText adds an optional string, where "" is none.
func (w *Words) OptionalText(text string) {
	w.Number(uint32(min(len(text), 1)))
	w.Text(text)
}

// Delay adds an optional number of milliseconds, where 0 is none.
func (w *Words) Delay(delay time.Duration) {
	if len(w.words)%2 == 1 {
		w.Number(0)
	}
	if delay == 0 {
		w.Number(0, 0, 0, 0)
		return
	}
	milliseconds := uint64(max(delay.Milliseconds(), 0))
	w.Number(1, 0, uint32(milliseconds), uint32(milliseconds>>32))
}

// Pointer is the first word.
func (w *Words) Pointer() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(w.words)) }
