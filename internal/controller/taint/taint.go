// Package taint keeps the marks on each Node as its NodeState calls for: it takes the startup taint off a
// node that is configured, and fences one that is in maintenance.
package taint

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/controller/schedule"
)

// Add adds the controller to a manager. The selector picks the nodes that run an agent.
func Add(mgr manager.Manager, managed labels.Selector) error {
	return builder.ControllerManagedBy(mgr).Named("taint").
		For(&corev1.Node{}).
		Watches(&v1.NodeState{}, &handler.EnqueueRequestForObject{}).
		Complete(reconcile.AsReconciler(mgr.GetClient(), reconciler{mgr.GetClient(), mgr.GetEventRecorder("keelson-controller"), managed}))
}

// Joining reports whether a node has the startup taint.
func Joining(node *corev1.Node) bool { return has(node, v1.StartupTaint) }

// Fenced reports whether a node has the maintenance taint.
func Fenced(node *corev1.Node) bool { return has(node, v1.MaintenanceTaint) }

func has(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

func drop(node *corev1.Node, key string) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

type reconciler struct {
	client.Client
	recorder events.EventRecorder
	managed  labels.Selector
}

// Reconcile implements reconcile.ObjectReconciler.
func (r reconciler) Reconcile(ctx context.Context, node *corev1.Node) (reconcile.Result, error) {
	var state v1.NodeState
	if err := r.Get(ctx, client.ObjectKey{Name: node.Name}, &state, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	before, ofThisNode := node.DeepCopy(), len(state.OwnerReferences) > 0 && state.OwnerReferences[0].UID == node.UID
	if ofThisNode && state.Status.AppliedGeneration == state.Generation {
		drop(node, v1.StartupTaint)
	}
	if ofThisNode && schedule.Fenced(&state.Spec) {
		fence(node, state.Spec.Maintenance.Cordon)
	} else if answered := ofThisNode && state.Status.ObservedGeneration > 0; answered || !r.managed.Matches(labels.Set(node.Labels)) {
		// A host whose NodeState was deleted may be about to reboot. Its agent answers the new one after that.
		unfence(node)
	}
	if equality.Semantic.DeepEqual(before, node) {
		return reconcile.Result{}, nil
	}
	err := r.patch(ctx, before, node)
	if apierrors.IsConflict(err) {
		return reconcile.Result{}, nil // The newer Node brings another pass.
	} else if err == nil && Fenced(node) != Fenced(before) {
		reason, note := "MaintenanceOver", "Keelson has given the node back"
		if Fenced(node) {
			reason, note = "Maintenance", "Keelson takes the pods off the node, for a "+string(state.Spec.Maintenance.Disruption)
		}
		r.recorder.Eventf(node, nil, corev1.EventTypeNormal, reason, "Drain", "%s", note)
	}
	return reconcile.Result{}, client.IgnoreNotFound(err)
}

func (r reconciler) patch(ctx context.Context, before, node *corev1.Node) error {
	// The cache holds only some annotations. When the last of those goes, the difference would read "annotations: null",
	// which deletes everyone's. A key that both sides have keeps it to single keys, and is not sent.
	for _, side := range []*corev1.Node{before, node} {
		metav1.SetMetaDataAnnotation(&side.ObjectMeta, "trimmed", "")
	}
	// The patch replaces the whole list of taints, so it must fail if someone else has edited the Node.
	return r.Patch(ctx, node, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}
