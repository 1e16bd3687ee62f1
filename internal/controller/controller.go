// Package controller is the cluster's half of Keelson.
package controller

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/controller/fleet"
	"keelson.dev/keelson/internal/controller/service"
	"keelson.dev/keelson/internal/controller/taint"
)

// Options are the controller's settings.
type Options struct {
	fleet.Options
	Services                      service.Options
	MetricsAddress, HealthAddress string
	// MetricsCertificates is a folder with tls.crt and tls.key. With none, a certificate is made at start.
	MetricsCertificates string
}

// Run works until the context ends, or the lead is lost.
func Run(ctx context.Context, cluster *rest.Config, options Options) error {
	scheme := runtime.NewScheme()
	v1.AddToScheme(scheme)
	if err := errors.Join(corev1.AddToScheme(scheme), coordinationv1.AddToScheme(scheme), appsv1.AddToScheme(scheme), policyv1.AddToScheme(scheme)); err != nil {
		return err
	}
	own, trimmer := map[string]cache.Config{options.Namespace: {}}, new(trimmer)
	mgr, err := manager.New(cluster, manager.Options{
		Scheme: scheme, HealthProbeBindAddress: options.HealthAddress,
		LeaderElection: true, LeaderElectionID: "keelson-controller", LeaderElectionNamespace: options.Namespace, LeaderElectionReleaseOnCancel: true,
		Metrics: server.Options{
			BindAddress: options.MetricsAddress, CertDir: options.MetricsCertificates,
			SecureServing: true, FilterProvider: onlyReaders,
		},
		Cache: cache.Options{
			DefaultTransform: trimmer.trim, NewInformer: trimmer.informer,
			ByObject: map[client.Object]cache.ByObject{
				&corev1.Secret{}: {Namespaces: own}, &corev1.ConfigMap{}: {Namespaces: own}, &corev1.Service{}: service.ClusterDNS(),
				&corev1.Pod{}: {Namespaces: own, Label: labels.SelectorFromSet(labels.Set{"app.kubernetes.io/name": "keelson", "app.kubernetes.io/component": "agent"})},
			},
		},
	})
	if err != nil {
		return err
	}
	if err := errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping),
		fleet.Add(mgr, options.Options), taint.Add(mgr, options.Nodes), service.Add(mgr, options.Services),
	); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
