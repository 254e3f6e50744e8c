// The luggage operator on controller-runtime, for the benchmark to measure Pintle against.
//
//	peer [--lease NAMESPACE/NAME] KIND:SUFFIX...
//
// Each KIND gets a controller that keeps the ConfigMap NAME+SUFFIX for each of its objects.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	clientconfig "sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// The same as a plugin's default.
const concurrency = 16

func main() {
	lease := flag.String("lease", "", "elect a leader through the Lease `NAMESPACE/NAME`")
	tied := flag.Bool("end-with-stdin", false, "exit when standard input closes")
	flag.Parse()
	log.SetLogger(logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil)))
	if *tied {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(0)
		}()
	}
	if err := run(signals.SetupSignalHandler(), *lease, flag.Args()); err != nil {
		log.Log.Error(err, "stopped")
		os.Exit(1)
	}
}

func run(ctx context.Context, lease string, args []string) error {
	types := goTypes()
	if len(args) == 0 || len(args) > len(types) {
		return fmt.Errorf("name 1 to %d kinds, such as Luggage:-packing-list", len(types))
	}
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return err
	}
	metav1.AddToGroupVersion(scheme, groupVersion)
	kinds, suffixes := make([]string, len(args)), make([]string, len(args))
	for i, arg := range args {
		kinds[i], suffixes[i], _ = strings.Cut(arg, ":")
		types[i].register(scheme, kinds[i])
	}
	ours, err := labels.NewRequirement(kindLabel, selection.In, kinds)
	if err != nil {
		return err
	}

	cluster, err := clientconfig.GetConfig()
	if err != nil {
		return err
	}
	cluster.QPS = -1
	leaseNamespace, leaseName, _ := strings.Cut(lease, "/")
	mgr, err := manager.New(cluster, manager.Options{
		Scheme: scheme,
		Cache: cache.Options{
			DefaultTransform: cache.TransformStripManagedFields(),
			// The reconciler copies an object only when it is about to change it.
			DefaultUnsafeDisableDeepCopy: new(true),
			ByObject: map[client.Object]cache.ByObject{
				&corev1.ConfigMap{}: {Label: labels.NewSelector().Add(*ours)},
			},
		},
		Controller: config.Controller{
			MaxConcurrentReconciles: concurrency,
			// Edits go ahead of the backlog after a start.
			UsePriorityQueue: new(true),
			CacheSyncTimeout: 10 * time.Minute,
		},
		Metrics:                       metrics.Options{BindAddress: "0"},
		LeaderElection:                lease != "",
		LeaderElectionNamespace:       leaseNamespace,
		LeaderElectionID:              leaseName,
		LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return err
	}
	for i, kind := range kinds {
		if err := types[i].control(mgr, kind, suffixes[i]); err != nil {
			return err
		}
	}
	return mgr.Start(ctx)
}
