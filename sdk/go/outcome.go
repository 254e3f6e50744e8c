package pintle

import "time"

// State is how far an object has come.
type State uint8

// The functions Ready, Waiting, Failed and Stalled say what each means.
const (
	StateReady State = iota
	StateWaiting
	StateFailed
	StateStalled
)

// Outcome is the result of a run. The host turns it into conditions.
type Outcome struct {
	State State
	// Reason is one CamelCase word. Empty takes the state's own word.
	Reason  string
	Message string
	// Status replaces the plugin's status fields. Nil keeps them.
	Status any
	// RunAgainAfter is the latest time of the next run, or 0.
	RunAgainAfter time.Duration
}

// Ready says that the object is what its spec says, or that its clean-up is done.
func Ready() Outcome { return Outcome{State: StateReady} }

// Waiting says that the object is on its way. It runs again when something that the run read changes.
func Waiting(reason, message string) Outcome {
	return Outcome{State: StateWaiting, Reason: reason, Message: message}
}

// Failed is a passing failure. The object runs again with backoff.
func Failed(reason, message string) Outcome {
	return Outcome{State: StateFailed, Reason: reason, Message: message}
}

// Stalled is a failure that lasts until the spec, or something that the run read, changes.
func Stalled(reason, message string) Outcome {
	return Outcome{State: StateStalled, Reason: reason, Message: message}
}

// WithStatus sets the status fields, from a struct or a map.
func (o Outcome) WithStatus(fields any) Outcome {
	o.Status = fields
	return o
}

// AgainAfter runs the object again after delay, at the latest. A delay that is over means at once.
func (o Outcome) AgainAfter(delay time.Duration) Outcome {
	o.RunAgainAfter = max(delay, time.Millisecond)
	return o
}
