// Package pintle is for writing a Pintle plugin in Go: a main package, built by `pintle build`.
//
//	func init() { pintle.OnReconcile(reconcile) }
//	func main() {}
//
//	func reconcile(object *pintle.Object[Spec], _ pintle.Context) (pintle.Outcome, error) {
//		_, err := kube.Apply(pintle.Map{"apiVersion": "v1", "kind": "ConfigMap", ...})
//		return pintle.Ready(), err
//	}
//
// The packages kube, azure, http and secrets call the host. wit/plugin.wit says in full what each call does.
// All of it also builds natively, so that logic can have plain unit tests; a call to the host panics there.
package pintle

import (
	"encoding/json"
	"errors"

	"pintle.dev/pintle/internal/abi"
)

// Handler is a plugin's work on one object. If it returns an error, its outcome is ignored.
type Handler[Spec any] func(object *Object[Spec], context Context) (Outcome, error)

// OnReconcile sets what brings the world in line with an object. Call it in init, since main never runs.
// An object that does not fit Spec stalls with the name of the field.
func OnReconcile[Spec any](reconcile Handler[Spec]) { abi.Reconcile = export(reconcile) }

// OnFinalize sets what cleans up after an object, if the manifest says `cleanup: true`. Its spec is untyped,
// so that a bad spec can neither block a deletion nor skip its clean-up.
func OnFinalize(finalize Handler[JSON]) { abi.Finalize = export(finalize) }

func init() {
	abi.Reconcile = func(_, _ []byte) *abi.Words {
		return failure(Errorf(Invalid, "NoReconciler", "the plugin must call pintle.OnReconcile in init, not in main"))
	}
	abi.Finalize = func(_, _ []byte) *abi.Words { return success(Ready()) }
}

func export[Spec any](handler Handler[Spec]) abi.Export {
	return func(objectText, contextText []byte) *abi.Words {
		var context Context
		object, misfit := decodeObject[Spec](objectText)
		if misfit == nil {
			misfit = decode("InvalidContext", "context", contextText, &context)
		}
		if misfit != nil {
			return success(Stalled(misfit.Reason, misfit.Message))
		}
		outcome, err := handler(object, context)
		if err != nil {
			return failure(err)
		}
		return success(outcome)
	}
}

func success(outcome Outcome) *abi.Words {
	var status []byte
	if outcome.Status != nil {
		var err error
		if status, err = json.Marshal(outcome.Status); err != nil {
			return failure(Errorf(Invalid, "InvalidJson", "the status cannot be written as JSON: %v", err))
		}
	}
	// A nil map or pointer is no status either.
	if string(status) == "null" {
		status = nil
	}
	var words abi.Words
	words.Number(0, 0, uint32(outcome.State))
	words.Text(outcome.Reason)
	words.Text(outcome.Message)
	words.OptionalText(string(status))
	words.Delay(outcome.RunAgainAfter)
	return &words
}

func failure(err error) *abi.Words {
	cause, ok := errors.AsType[*Error](err)
	if !ok {
		cause = &Error{Kind: Other, Reason: "Error"}
	}
	var words abi.Words
	words.Number(1, 0, uint32(cause.Kind))
	words.Text(cause.Reason)
	words.Text(err.Error())
	words.Delay(cause.RetryAfter)
	return &words
}
