// Package taint takes the startup taint off a node once the node is configured.
package taint

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "keelson.dev/keelson/api/v1"
)

// Add adds the controller to a manager.
func Add(mgr manager.Manager) error {
	tainted := predicate.NewPredicateFuncs(func(node client.Object) bool { return Joining(node.(*corev1.Node)) })
	return builder.ControllerManagedBy(mgr).Named("taint").
		For(&corev1.Node{}, builder.WithPredicates(tainted)).
		Watches(&v1.NodeState{}, &handler.EnqueueRequestForObject{}).
		Complete(reconcile.AsReconciler(mgr.GetClient(), reconciler{mgr.GetClient()}))
}

// Joining reports whether a node has the startup taint.
func Joining(node *corev1.Node) bool { return slices.ContainsFunc(node.Spec.Taints, isStartup) }

func isStartup(taint corev1.Taint) bool { return taint.Key == v1.StartupTaint }

type reconciler struct{ client.Client }

// Reconcile implements reconcile.ObjectReconciler.
func (r reconciler) Reconcile(ctx context.Context, node *corev1.Node) (reconcile.Result, error) {
	if !Joining(node) {
		return reconcile.Result{}, nil
	}
	var state v1.NodeState
	if err := r.Get(ctx, client.ObjectKey{Name: node.Name}, &state); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	ofThisNode := len(state.OwnerReferences) > 0 && state.OwnerReferences[0].UID == node.UID
	if !ofThisNode || state.Status.AppliedGeneration != state.Generation {
		return reconcile.Result{}, nil
	}
	// The patch replaces the whole list, so it must fail if another controller has edited that.
	patch := client.MergeFromWithOptions(node.DeepCopy(), client.MergeFromWithOptimisticLock{})
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isStartup)
	err := r.Patch(ctx, node, patch)
	if apierrors.IsConflict(err) {
		return reconcile.Result{}, nil // The newer Node brings another pass.
	} else if err == nil {
		log.FromContext(ctx).Info("removed the startup taint")
	}
	return reconcile.Result{}, client.IgnoreNotFound(err)
}
