// Keeps the message of each {{kind}} in a ConfigMap.
package main

import (
	"pintle.dev/pintle"
	"pintle.dev/pintle/kube"
)

type Spec struct {
	Message string `json:"message"`
}

func init() { pintle.OnReconcile(reconcile) }

// The host calls reconcile, and never main.
func main() {}

func reconcile(object *pintle.Object[Spec], _ pintle.Context) (pintle.Outcome, error) {
	message := object.Spec.Message
	_, err := kube.Apply(pintle.Map{
		"apiVersion": "v1",
		"kind":       "ConfigMap",
		"metadata":   pintle.Map{"name": object.Metadata.Name},
		"data":       pintle.Map{"message": message},
	})
	if err != nil {
		return pintle.Outcome{}, err
	}
	return pintle.Ready().WithStatus(pintle.Map{"length": len(message)}), nil
}
