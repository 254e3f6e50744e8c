// Package call makes a call to the host, and turns its answer into Go values.
package call

import (
	"encoding/json"
	"sync"
	"unsafe"

	"pintle.dev/pintle"
	"pintle.dev/pintle/internal/abi"
)

// Send calls an import, which puts its result at the address.
type Send func(result abi.Address)

var (
	// Goroutines share the result and the arena.
	turn   sync.Mutex
	result [6]uint64
)

// Read makes a call. read must copy what it keeps.
func Read[T any](send Send, read func(abi.Address) T) (value T, err error) {
	turn.Lock()
	defer turn.Unlock()
	defer abi.Release()
	at := abi.Address(uintptr(unsafe.Pointer(&result)))
	send(at)
	payload := at + abi.Payload
	if at.Tag() == 0 {
		return read(payload), nil
	}
	return value, &pintle.Error{
		Kind:       pintle.ErrorKind(payload.Tag()),
		Reason:     (payload + 4).Text(),
		Message:    (payload + 12).Text(),
		RetryAfter: (payload + 24).Delay(),
	}
}

// Do makes a call that gives no value.
func Do(send Send) error {
	_, err := Read(send, func(abi.Address) any { return nil })
	return err
}

// Document makes a call that gives JSON.
func Document(send Send) (pintle.JSON, error) { return Read(send, abi.Address.Bytes) }

// One makes a call that gives JSON, and decodes it.
func One[T any](send Send) (value T, err error) {
	document, err := Document(send)
	if err == nil {
		err = document.Decode(&value)
	}
	return value, err
}

// Optional makes a call that gives JSON or none, which is nil.
func Optional[T any](send Send) (*T, error) {
	text, err := Read(send, abi.Address.OptionalText)
	if text == "" {
		return nil, err
	}
	var value T
	if err := pintle.JSON(text).Decode(&value); err != nil {
		return nil, err
	}
	return &value, nil
}

// Many makes a call that gives a list of JSON documents.
func Many[T any](send Send) ([]T, error) {
	documents, err := Read(send, func(at abi.Address) [][]byte { return abi.List(at, 8, abi.Address.Bytes) })
	if err != nil {
		return nil, err
	}
	values := make([]T, len(documents))
	for index := range documents {
		if err := pintle.JSON(documents[index]).Decode(&values[index]); err != nil {
			return nil, err
		}
		documents[index] = nil
	}
	return values, nil
}

// Encode writes a value as JSON.
func Encode(value any) (string, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return "", pintle.Errorf(pintle.Invalid, "InvalidJson", "a value cannot be written as JSON: %v", err)
	}
	return abi.Valid(string(text)), nil
}

// Options is like Encode, and takes nil for no options.
func Options(options any) (string, error) {
	text, err := Encode(options)
	if text == "null" {
		text = "{}"
	}
	return text, err
}
