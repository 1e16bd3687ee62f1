package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "keelson.dev/keelson/api/v1"
)

// act writes a plan. A revision exists before anything names it, and a config's last valid version is
// on record before any node gets it.
func (r *reconciler) act(ctx context.Context, w *world, p *plan) error {
	missing := slices.DeleteFunc(slices.Collect(maps.Values(p.revisions)), func(rev *revision) bool { return w.revisions[rev.name] != nil })
	var lacking sync.Map
	created := each(ctx, missing, func(ctx context.Context, rev *revision) error {
		err := r.createRevision(ctx, rev)
		if err != nil {
			lacking.Store(rev.name, true)
		}
		return err
	})
	lacks := func(name string) bool { _, ok := lacking.Load(name); return ok }
	recorded := each(ctx, slices.DeleteFunc(p.configs, func(s *standing) bool { return s.inForce != nil && lacks(s.inForce.stored.name) }), r.writeStatus)
	if apierrors.IsConflict(recorded) {
		return recorded
	}
	// Whatever else goes wrong with one config or revision must not hold up the others.
	return errors.Join(created, recorded,
		each(ctx, slices.DeleteFunc(p.assignments, func(a assignment) bool { return lacks(a.spec.Revision) }), r.assign),
		each(ctx, p.staleStates, func(ctx context.Context, state *v1.NodeState) error { return r.delete(ctx, state) }),
		each(ctx, p.staleRevisions, func(ctx context.Context, rev *v1.NodeRevision) error { return r.delete(ctx, rev) }),
	)
}

// each makes all the writes, several at a time, and returns the first error.
func each[T any](ctx context.Context, items []T, write func(context.Context, T) error) error {
	const atOnce = 16
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, item := range items {
		group.Go(func() error { return write(ctx, item) })
	}
	return group.Wait()
}

func (r *reconciler) createRevision(ctx context.Context, rev *revision) error {
	var names []string
	for _, c := range rev.spec.Configs {
		names = append(names, c.Name)
	}
	return client.IgnoreAlreadyExists(r.client.Create(ctx, &v1.NodeRevision{
		ObjectMeta: metav1.ObjectMeta{Name: rev.name, Annotations: map[string]string{v1.Group + "/configs": v1.Clip(strings.Join(names, ","))}},
		Spec:       *rev.spec.DeepCopy(),
	}))
}

func (r *reconciler) writeStatus(ctx context.Context, s *standing) error {
	old, object := &s.object.Status, s.object.DeepCopy()
	if object.Status = s.status(r.Now()); equality.Semantic.DeepEqual(old, &object.Status) {
		return nil
	}
	if err := r.client.Status().Update(ctx, object); apierrors.IsConflict(err) && old.Accepted == object.Status.Accepted || apierrors.IsNotFound(err) {
		return nil // The newer object brings another pass.
	} else if err != nil {
		return fmt.Errorf("write the status of %s: %w", object.Name, err)
	}
	was, is := old.Current(object.Generation), object.Status.Current(object.Generation)
	if is.Reason != was.Reason && is.Type != v1.Reconciling {
		kind := corev1.EventTypeNormal
		if is.Type == v1.Stalled || is.Reason == "Drifted" {
			kind = corev1.EventTypeWarning
		}
		r.recorder.Eventf(object, nil, kind, is.Reason, "Reconcile", "%s", is.Message)
	}
	for _, warning := range object.Status.Warnings {
		if !slices.Contains(old.Warnings, warning) {
			r.recorder.Eventf(object, nil, corev1.EventTypeWarning, "Warning", "Validate", "%s", warning)
		}
	}
	return nil
}

// assign writes a NodeState's spec. The agent writes the status at any time, so it is the generation, and
// not the resource version, that shows whether the cache was up to date.
func (r *reconciler) assign(ctx context.Context, a assignment) error {
	object := &v1.NodeState{ObjectMeta: metav1.ObjectMeta{Name: a.node.Name}}
	if a.state == nil {
		object.Spec, object.OwnerReferences = *a.spec.DeepCopy(), []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: a.node.Name, UID: a.node.UID}}
		return client.IgnoreAlreadyExists(r.client.Create(ctx, object))
	}
	patch, err := json.Marshal([]map[string]any{
		{"op": "test", "path": "/metadata/uid", "value": a.state.UID},
		{"op": "test", "path": "/metadata/generation", "value": a.state.Generation},
		{"op": "replace", "path": "/spec", "value": a.spec},
	})
	if err == nil {
		err = client.IgnoreNotFound(r.client.Patch(ctx, object, client.RawPatch(types.JSONPatchType, patch)))
	}
	// A failed test, unlike a refused value, names no field. The newer object brings another pass.
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsInvalid(err) && !strings.Contains(status.ErrStatus.Message, "spec.") {
		return nil
	} else if err != nil {
		return fmt.Errorf("give node %s its revision: %w", a.node.Name, err)
	}
	return nil
}

func (r *reconciler) delete(ctx context.Context, object client.Object) error {
	err := r.client.Delete(ctx, object.DeepCopyObject().(client.Object), client.Preconditions{UID: new(object.GetUID())})
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}
