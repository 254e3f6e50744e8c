package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// kindLabel is on every packing list, and selects what the cache holds.
const kindLabel = "bench.pintle.dev/kind"

type reconciler[K any] struct {
	client.Client
	live         client.Reader
	kind, suffix string
}

func (instance[K]) control(mgr manager.Manager, kind, suffix string) error {
	r := &reconciler[K]{mgr.GetClient(), mgr.GetAPIReader(), kind, suffix}
	// The echo of its own write starts no second run, which could see a stale status and write it again.
	// After a start every owner is queued anyway.
	drift := predicate.Funcs{
		CreateFunc: func(e event.CreateEvent) bool { return !e.IsInInitialList && r.hasDrifted(e.Object) },
		UpdateFunc: func(e event.UpdateEvent) bool { return r.hasDrifted(e.ObjectNew) },
	}
	return builder.ControllerManagedBy(mgr).
		For(&Luggage[K]{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&corev1.ConfigMap{}, builder.WithPredicates(drift)).
		Complete(r)
}

func (r *reconciler[K]) hasDrifted(child client.Object) bool {
	if child.GetLabels()[kindLabel] != r.kind {
		return false
	}
	var owner Luggage[K]
	key := client.ObjectKey{Namespace: child.GetNamespace(), Name: strings.TrimSuffix(child.GetName(), r.suffix)}
	if err := r.Get(context.Background(), key, &owner); err != nil {
		return true
	}
	list, _ := owner.Spec.pack()
	return !maps.Equal(list, child.(*corev1.ConfigMap).Data)
}

func (r *reconciler[K]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var luggage Luggage[K]
	if err := r.Get(ctx, request.NamespacedName, &luggage); err != nil || luggage.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	list, refused := luggage.Spec.pack()
	if refused == nil {
		if err := r.keepList(ctx, &luggage, list); err != nil {
			return reconcile.Result{}, err
		}
	}
	return reconcile.Result{}, client.IgnoreNotFound(r.keepStatus(ctx, &luggage, refused))
}

func (r *reconciler[K]) keepList(ctx context.Context, luggage *Luggage[K], list map[string]string) error {
	key := client.ObjectKey{Namespace: luggage.Namespace, Name: luggage.Name + r.suffix}
	var found corev1.ConfigMap
	err := r.Get(ctx, key, &found)
	if apierrors.IsNotFound(err) {
		err = r.Create(ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{
				Namespace:       key.Namespace,
				Name:            key.Name,
				Labels:          map[string]string{kindLabel: r.kind},
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(luggage, groupVersion.WithKind(r.kind))},
			},
			Data: list,
		})
		if !apierrors.IsAlreadyExists(err) {
			return err
		}
		// The cache is late, or someone took the label off.
		err = r.live.Get(ctx, key, &found)
	}
	switch {
	case err != nil:
		return err
	case !metav1.IsControlledBy(&found, luggage):
		return fmt.Errorf("the ConfigMap %s is someone else's", key)
	case maps.Equal(found.Data, list) && found.Labels[kindLabel] == r.kind:
		return nil
	}
	changed := found.DeepCopy()
	changed.Data = list
	metav1.SetMetaDataLabel(&changed.ObjectMeta, kindLabel, r.kind)
	return r.Update(ctx, changed)
}

func (r *reconciler[K]) keepStatus(ctx context.Context, luggage *Luggage[K], refused *refusal) error {
	old := luggage.Status
	status := Status{luggage.Generation, slices.Clone(old.Conditions), len(luggage.Spec.Items), luggage.Spec.totalKg()}
	set := func(name string, holds metav1.ConditionStatus, reason, message string) bool {
		return meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: name, Status: holds, Reason: reason, Message: message, ObservedGeneration: luggage.Generation,
		})
	}
	var ready, stalled bool
	if refused == nil {
		ready = set("Ready", metav1.ConditionTrue, "Ready", "")
		stalled = meta.RemoveStatusCondition(&status.Conditions, "Stalled")
	} else {
		ready = set("Ready", metav1.ConditionFalse, refused.reason, refused.message)
		stalled = set("Stalled", metav1.ConditionTrue, refused.reason, refused.message)
	}
	if !ready && !stalled && status.ObservedGeneration == old.ObservedGeneration &&
		status.ItemCount == old.ItemCount && status.TotalWeightKg == old.TotalWeightKg {
		return nil
	}

	// A merge patch needs no fresh read and cannot conflict. The UID keeps it off a later object of this name.
	patch, err := json.Marshal(map[string]any{"metadata": map[string]types.UID{"uid": luggage.UID}, "status": status})
	if err != nil {
		return err
	}
	// The answer is decoded into this, so it must share nothing with the cache.
	target := &Luggage[K]{ObjectMeta: metav1.ObjectMeta{Namespace: luggage.Namespace, Name: luggage.Name}}
	return r.Status().Patch(ctx, target, client.RawPatch(types.MergePatchType, patch))
}
