package main

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

var groupVersion = schema.GroupVersion{Group: "examples.pintle.dev", Version: "v1"}

// Luggage has a parameter only because a scheme needs a Go type of its own for each kind.
type Luggage[K any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status"`
}

type LuggageList[K any] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Luggage[K] `json:"items"`
}

type Spec struct {
	Owner       string   `json:"owner,omitempty"`
	Temperament string   `json:"temperament,omitempty"`
	CapacityKg  *float64 `json:"capacityKg,omitempty"`
	Items       []Item   `json:"items,omitempty"`
}

type Item struct {
	Name     string  `json:"name"`
	WeightKg float64 `json:"weightKg"`
}

type Status struct {
	ObservedGeneration int64              `json:"observedGeneration"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
	ItemCount          int                `json:"itemCount"`
	TotalWeightKg      float64            `json:"totalWeightKg"`
}

func (l *Luggage[K]) copyInto(out *Luggage[K]) {
	*out = *l
	l.ObjectMeta.DeepCopyInto(&out.ObjectMeta)
	if l.Spec.CapacityKg != nil {
		out.Spec.CapacityKg = new(*l.Spec.CapacityKg)
	}
	out.Spec.Items = slices.Clone(l.Spec.Items)
	out.Status.Conditions = slices.Clone(l.Status.Conditions)
}

func (l *Luggage[K]) DeepCopyObject() runtime.Object {
	out := new(Luggage[K])
	l.copyInto(out)
	return out
}

func (l *LuggageList[K]) DeepCopyObject() runtime.Object {
	out := &LuggageList[K]{TypeMeta: l.TypeMeta, Items: make([]Luggage[K], len(l.Items))}
	l.ListMeta.DeepCopyInto(&out.ListMeta)
	for i := range l.Items {
		l.Items[i].copyInto(&out.Items[i])
	}
	return out
}

// goType is one instance of Luggage, which can stand for one kind.
type goType interface {
	register(scheme *runtime.Scheme, kind string)
	control(mgr manager.Manager, kind, suffix string) error
}

type instance[K any] struct{}

func (instance[K]) register(scheme *runtime.Scheme, kind string) {
	scheme.AddKnownTypeWithName(groupVersion.WithKind(kind), &Luggage[K]{})
	scheme.AddKnownTypeWithName(groupVersion.WithKind(kind+"List"), &LuggageList[K]{})
}

// goTypes returns fifty. Their parameters are all pointers, so they share one copy of the machine code.
func goTypes() []goType {
	return slices.Concat(ten[[0]int](), ten[[1]int](), ten[[2]int](), ten[[3]int](), ten[[4]int]())
}

func ten[K any]() []goType {
	return []goType{
		instance[*[0]K]{}, instance[*[1]K]{}, instance[*[2]K]{}, instance[*[3]K]{}, instance[*[4]K]{},
		instance[*[5]K]{}, instance[*[6]K]{}, instance[*[7]K]{}, instance[*[8]K]{}, instance[*[9]K]{},
	}
}
