package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A refusal stalls an object until its spec changes.
type refusal struct{ reason, message string }

// pack returns the data of the packing list, or why there can be none.
func (s *Spec) pack() (map[string]string, *refusal) {
	list := make(map[string]string, len(s.Items))
	for _, item := range s.Items {
		if !isKey(item.Name) {
			const advice = "use 1 to 253 ASCII letters, digits, '-', '_' and '.', and start with a letter"
			return nil, &refusal{"InvalidItem", fmt.Sprintf("%q cannot name an item; %s", item.Name, advice)}
		}
		if _, taken := list[item.Name]; taken {
			return nil, &refusal{"DuplicateItem", fmt.Sprintf("two items are named %q; rename one", item.Name)}
		}
		list[item.Name] = decimal(item.WeightKg)
	}
	if total := s.totalKg(); s.CapacityKg != nil && total > *s.CapacityKg {
		const message = "the items weigh %s kg and the capacity is %s kg; take some out"
		return nil, &refusal{"Overweight", fmt.Sprintf(message, decimal(total), decimal(*s.CapacityKg))}
	}
	return list, nil
}

// totalKg sums whole milligrams, so that 0.1 and 0.2 fit into 0.3.
func (s *Spec) totalKg() float64 {
	milligrams := 0.0
	for _, item := range s.Items {
		milligrams += math.Round(item.WeightKg * 1e6)
	}
	return milligrams / 1e6
}

func decimal(number float64) string {
	return strconv.FormatFloat(number, 'f', -1, 64)
}

// isKey avoids apimachinery's check, whose regular expression would slow every run.
func isKey(name string) bool {
	odd := func(r rune) bool {
		return !('a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' || r == '_' || r == '.')
	}
	return name != "" && len(name) <= 253 && name != "." && !strings.HasPrefix(name, "..") &&
		!strings.ContainsFunc(name, odd)
}
