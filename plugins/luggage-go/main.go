// Keeps a packing list for each Luggage.
package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"pintle.dev/pintle"
	"pintle.dev/pintle/kube"
)

type Spec struct {
	CapacityKg *float64 `json:"capacityKg"`
	Items      []struct {
		Name     string  `json:"name"`
		WeightKg float64 `json:"weightKg"`
	} `json:"items"`
}

func init() { pintle.OnReconcile(reconcile) }
func main() {}

func reconcile(luggage *pintle.Object[Spec], _ pintle.Context) (pintle.Outcome, error) {
	list, milligrams := map[string]string{}, 0.0
	for _, item := range luggage.Spec.Items {
		if !isKey(item.Name) {
			advice := "use 1 to 253 ASCII letters, digits, '-', '_' and '.', and start with a letter"
			return pintle.Outcome{}, pintle.Errorf(pintle.Invalid, "InvalidItem", "%q cannot name an item; %s", item.Name, advice)
		}
		if _, taken := list[item.Name]; taken {
			return pintle.Outcome{}, pintle.Errorf(pintle.Invalid, "DuplicateItem", "two items are named %q; rename one", item.Name)
		}
		list[item.Name] = decimal(item.WeightKg)
		// Summed in whole milligrams, so that 0.1 and 0.2 fit into 0.3.
		milligrams += math.Round(item.WeightKg * 1e6)
	}
	total := milligrams / 1e6
	status := pintle.Map{"itemCount": len(list), "totalWeightKg": total}
	if capacity := luggage.Spec.CapacityKg; capacity != nil && total > *capacity {
		message := fmt.Sprintf("the items weigh %s kg and the capacity is %s kg; take some out", decimal(total), decimal(*capacity))
		return pintle.Stalled("Overweight", message).WithStatus(status), nil
	}
	_, err := kube.Apply(pintle.Map{
		"apiVersion": "v1",
		"kind":       "ConfigMap",
		"metadata":   pintle.Map{"name": luggage.Metadata.Name + "-packing-list"},
		"data":       list,
	})
	return pintle.Ready().WithStatus(status), err
}

func isKey(name string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	return name != "" && len(name) <= 253 && strings.Trim(name, plain) == "" && name != "." && !strings.HasPrefix(name, "..")
}

func decimal(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }
