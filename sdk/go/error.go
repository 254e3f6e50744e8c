package pintle

import (
	"errors"
	"fmt"
	"time"
)

// ErrorKind decides what the host does when a run returns the error.
type ErrorKind uint8

const (
	// Denied means that the plugin lacks a right. The object stalls.
	Denied ErrorKind = iota
	// NotFound means that something does not exist yet. The object waits for it.
	NotFound
	// Pending means that the work has started and is not done. The object waits.
	Pending
	// Conflict means that someone else holds the target, or changed it first. The run is retried.
	Conflict
	// Invalid means that the request cannot succeed as it stands. The object stalls.
	Invalid
	// Unavailable means that a server failed or could not be reached. The run is retried.
	Unavailable
	// Other is anything else, such as an error that is no *Error. The run is retried.
	Other
)

// Error is why a call or a run failed. Return it, wrapped or not, and the host reports it on the object.
type Error struct {
	Kind ErrorKind
	// Reason is one CamelCase word.
	Reason string
	// Message is the cause and the next step, for a person.
	Message string
	// RetryAfter is when the server asked to be called again, or 0.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an error of a kind.
func Errorf(kind ErrorKind, reason, format string, args ...any) *Error {
	return &Error{Kind: kind, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// IsKind reports whether err is, or wraps, an *Error of this kind.
func IsKind(err error, kind ErrorKind) bool {
	cause, ok := errors.AsType[*Error](err)
	return ok && cause.Kind == kind
}
