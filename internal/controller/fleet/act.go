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

// act writes a plan. A revision exists before anything names it, a config's last valid version is on
// record before any node gets it, and so is a rollout's wave or halt before its nodes are written.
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
	var unrecorded sync.Map
	recorded := each(ctx, p.configs, func(ctx context.Context, s *standing) error {
		if s.inForce != nil && lacks(s.inForce.stored.name) || s.newest != nil && lacks(s.newest.kept.name) {
			unrecorded.Store(s, true)
			return nil
		}
		err := r.writeRollout(ctx, s)
		if err == nil && s.object != nil {
			err = r.writeStatus(ctx, s)
		}
		if err != nil {
			unrecorded.Store(s, true)
		}
		if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
			return nil // The newer object brings another pass.
		}
		return err
	})
	// Whatever goes wrong with one config or revision must not hold up the nodes that it does not concern.
	assignments := slices.DeleteFunc(p.assignments, func(a assignment) bool {
		return lacks(a.spec.Revision) || slices.ContainsFunc(a.holdings, func(h holding) bool {
			_, behind := unrecorded.Load(h.standing)
			return behind && (h.slot != nil || a.stored == nil)
		})
	})
	return errors.Join(created, recorded,
		each(ctx, assignments, r.assign),
		each(ctx, w.policies, func(ctx context.Context, object v1.RolloutPolicy) error { return r.writePolicy(ctx, &object, p) }),
		each(ctx, p.staleStates, func(ctx context.Context, state *v1.NodeState) error { return r.delete(ctx, state) }),
		each(ctx, p.staleRollouts, func(ctx context.Context, rollout *v1.NodeRollout) error { return r.delete(ctx, rollout) }),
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

func (s *standing) changedRollout() bool {
	return s.rollout != nil && !s.over() && (s.storedRollout == nil || !equality.Semantic.DeepEqual(s.storedRollout.Status, s.rollout.Status))
}

func (r *reconciler) writeRollout(ctx context.Context, s *standing) error {
	if !s.changedRollout() {
		return nil
	}
	object := s.rollout.DeepCopy()
	var err error
	if s.storedRollout == nil {
		err = r.client.Create(ctx, object)
	} else if s.storedRollout.Spec.Paused != object.Spec.Paused {
		err = r.client.Update(ctx, object)
	}
	if err == nil {
		object.Status = *s.rollout.Status.DeepCopy()
		err = r.client.Status().Update(ctx, object)
	}
	if r.written.note(rolloutKind, object, err); err != nil {
		return fmt.Errorf("write the NodeRollout %s: %w", s.name, err)
	}
	return nil
}

func (r *reconciler) writePolicy(ctx context.Context, stored *v1.RolloutPolicy, p *plan) error {
	object := stored.DeepCopy()
	if object.Status = p.policies.status(stored, r.Now()); equality.Semantic.DeepEqual(stored.Status, object.Status) {
		return nil
	}
	if err := r.client.Status().Update(ctx, object); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("write the status of the policy %s: %w", object.Name, err)
	}
	return nil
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
	if blocked := is.Reason == string(v1.WaitDrainBlocked); is.Reason != was.Reason && (is.Type != v1.Reconciling || blocked) {
		kind := corev1.EventTypeNormal
		if is.Type == v1.Stalled || is.Reason == "Drifted" || blocked {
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

// assign writes a NodeState's spec, unless the agent has said anything since the pass looked: it may have
// begun what is being taken back, or failed.
func (r *reconciler) assign(ctx context.Context, a assignment) (err error) {
	if watch := a.spec.Pods; watch != nil && watch != a.State.Spec.Pods {
		if watch.Unwell, err = r.pods.Unwell(ctx, a.Name, r.Now()); err != nil {
			return err
		}
	}
	if a.spec.Since != a.State.Spec.Since {
		a.spec.Since = new(metav1.NewTime(r.Now())) // The writes before this one are no part of the agent's time to answer.
	}
	if a.stored == nil {
		owners := []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: a.Name, UID: a.node.UID}}
		return client.IgnoreAlreadyExists(r.client.Create(ctx, &v1.NodeState{ObjectMeta: metav1.ObjectMeta{Name: a.Name, OwnerReferences: owners}, Spec: *a.spec.DeepCopy()}))
	}
	patch, err := json.Marshal([]map[string]any{
		{"op": "replace", "path": "/metadata/resourceVersion", "value": a.stored.ResourceVersion},
		{"op": "replace", "path": "/spec", "value": a.spec},
		// This ends the tracking of who wrote which field, which is half of the object and of the cost of every write to it.
		{"op": "add", "path": "/metadata/managedFields", "value": []struct{}{{}}},
	})
	if err == nil {
		object := partial(stateKind, a.Name)
		err = r.client.Patch(ctx, object, client.RawPatch(types.JSONPatchType, patch))
		r.written.note(stateKind, object, err)
	}
	if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) { // The newer object brings another pass.
		return fmt.Errorf("give node %s its revision: %w", a.Name, err)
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
