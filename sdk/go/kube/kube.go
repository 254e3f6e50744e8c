// Package kube reads and writes Kubernetes objects, except Secrets. Whatever a run reads or applies wakes its
// object when it changes.
package kube

import (
	"pintle.dev/pintle"
	"pintle.dev/pintle/internal/abi"
	"pintle.dev/pintle/internal/call"
)

// Ref names one object.
type Ref struct {
	APIVersion string
	Kind       string
	// Namespace is empty for that of the run's object.
	Namespace string
	Name      string
}

func (r Ref) flat() (apiVersion, kind string, hasNamespace bool, namespace, name string) {
	return r.APIVersion, r.Kind, abi.Some(r.Namespace), r.Namespace, r.Name
}

// Get reads one object. Nil means that it does not exist.
func Get[T any](target Ref) (*T, error) {
	apiVersion, kind, has, namespace, name := target.flat()
	return call.Optional[T](func(to abi.Address) { abi.KubeGet(apiVersion, kind, has, namespace, name, to) })
}

// List reads the objects that match a label selector. namespace is empty for the run's own, or "*" for all.
func List[T any](apiVersion, kind, namespace, selector string) ([]T, error) {
	return call.Many[T](func(to abi.Address) {
		abi.KubeList(apiVersion, kind, abi.Some(namespace), namespace, selector, to)
	})
}

// Apply makes a child look like object, and returns it as stored.
func Apply(object any) (pintle.JSON, error) {
	text, err := call.Encode(object)
	if err != nil {
		return nil, err
	}
	return call.Document(func(to abi.Address) { abi.KubeApply(text, to) })
}

// CreateOnce creates a child unless it exists, never changes it, and returns it as stored.
func CreateOnce(object any) (pintle.JSON, error) {
	text, err := call.Encode(object)
	if err != nil {
		return nil, err
	}
	return call.Document(func(to abi.Address) { abi.KubeCreateOnce(text, to) })
}

// Retain keeps a child from being pruned, although this run does not apply it.
func Retain(target Ref) error {
	apiVersion, kind, has, namespace, name := target.flat()
	return call.Do(func(to abi.Address) { abi.KubeRetain(apiVersion, kind, has, namespace, name, to) })
}

// Patch sends a JSON merge patch to an object, or to its subresource unless that is empty.
func Patch(target Ref, subresource string, patch any) (pintle.JSON, error) {
	text, err := call.Encode(patch)
	if err != nil {
		return nil, err
	}
	apiVersion, kind, has, namespace, name := target.flat()
	return call.Document(func(to abi.Address) {
		abi.KubePatch(apiVersion, kind, has, namespace, name, abi.Some(subresource), subresource, text, to)
	})
}

// Delete deletes an object. It is no error if it is already gone.
func Delete(target Ref) error {
	apiVersion, kind, has, namespace, name := target.flat()
	return call.Do(func(to abi.Address) { abi.KubeDelete(apiVersion, kind, has, namespace, name, to) })
}

// Event records a normal event on the run's object.
func Event(reason, message string) error { return event(false, reason, message) }

// Warning records a warning event on the run's object.
func Warning(reason, message string) error { return event(true, reason, message) }

func event(warning bool, reason, message string) error {
	return call.Do(func(to abi.Address) { abi.KubeEvent(warning, reason, abi.Valid(message), to) })
}
