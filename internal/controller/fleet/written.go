package fleet

import (
	"context"
	"errors"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "keelson.dev/keelson/api/v1"
)

// written holds the NodeStates and NodeRollouts whose last write the cache may not show yet. A pass that
// missed one could give a second node the same place in a wave or a budget.
type written struct {
	mu sync.Mutex
	// objects have no resource version where it is not known whether the write was made.
	objects []*metav1.PartialObjectMetadata
}

const stateKind, rolloutKind = "NodeState", "NodeRollout"

func partial(kind, name string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: v1.APIVersion, Kind: kind}, ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// note takes the object that a write returned, or, if it failed, one with just the name.
func (wr *written) note(kind string, object client.Object, err error) {
	if _, answered := errors.AsType[*apierrors.StatusError](err); answered && !apierrors.IsTimeout(err) && !apierrors.IsServerTimeout(err) && !apierrors.IsInternalError(err) {
		return
	}
	write := partial(kind, object.GetName())
	if err == nil {
		write.UID, write.ResourceVersion = object.GetUID(), object.GetResourceVersion()
	}
	wr.mu.Lock()
	defer wr.mu.Unlock()
	wr.objects = append(wr.objects, write)
}

// shown reports whether a world has all the writes.
func (wr *written) shown(ctx context.Context, live client.Reader, w *world) (bool, error) {
	for ; len(wr.objects) > 0; wr.objects = wr.objects[1:] {
		object := wr.objects[0]
		if object.ResourceVersion == "" {
			if err := live.Get(ctx, client.ObjectKeyFromObject(object), object); apierrors.IsNotFound(err) {
				continue
			} else if err != nil {
				return false, err
			}
		}
		var cached metav1.ObjectMeta
		if state := w.states[object.Name]; object.Kind == stateKind && state != nil {
			cached = state.ObjectMeta
		} else if rollout := w.rollouts[object.Name]; object.Kind == rolloutKind && rollout != nil {
			cached = rollout.ObjectMeta
		}
		if order, err := resourceversion.CompareResourceVersion(cached.ResourceVersion, object.ResourceVersion); err == nil && order < 0 && cached.UID == object.UID {
			return false, nil
		}
	}
	wr.objects = nil
	return true, nil
}
