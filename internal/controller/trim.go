package controller

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/controller/schedule"
	"keelson.dev/keelson/internal/controller/taint"
)

// trimmer keeps out of the cache what is large and never read, or is there already.
type trimmer struct {
	// last holds the configs of the last revision that had several.
	last  atomic.Pointer[[]v1.RevisionConfig]
	turns schedule.SharedTurns
	// capacities holds one list for each number of cores.
	capacities sync.Map
}

// informer trims a list page by page. An API server that cannot stream one would otherwise have every Node in memory at once, whole.
func (t *trimmer) informer(source cache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers cache.Indexers) cache.SharedIndexInformer {
	whole := cache.ToListerWatcherWithContext(source)
	list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		options.ResourceVersion = "" // With any other, the server may ignore the limit.
		page, err := whole.ListWithContext(ctx, options)
		if err != nil {
			return nil, err
		}
		return page, meta.EachListItem(page, func(item runtime.Object) error { _, err := t.trim(item); return err })
	}
	return cache.NewSharedIndexInformer(&cache.ListWatch{ListWithContextFunc: list, WatchFuncWithContext: whole.WatchWithContext}, kind, resync, indexers)
}

func (t *trimmer) trim(object any) (any, error) {
	if o, ok := object.(metav1.Object); ok {
		o.SetManagedFields(nil)
	}
	switch o := object.(type) {
	case *corev1.Node:
		conditions := o.Status.Conditions
		taint.TrimAnnotations(o)
		cores := o.Status.Capacity.Cpu()
		capacity, _ := t.capacities.LoadOrStore(cores.MilliValue(), corev1.ResourceList{corev1.ResourceCPU: *cores})
		o.Status = corev1.NodeStatus{Capacity: capacity.(corev1.ResourceList)}
		for _, c := range conditions {
			if c.Type == corev1.NodeReady {
				o.Status.Conditions = []corev1.NodeCondition{{Type: c.Type, Status: c.Status, LastTransitionTime: c.LastTransitionTime}}
			}
		}
	case *corev1.Pod:
		ready := slices.DeleteFunc(o.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type != corev1.PodReady })
		o.Labels, o.Annotations, o.OwnerReferences = nil, nil, nil
		o.Spec, o.Status = corev1.PodSpec{NodeName: o.Spec.NodeName}, corev1.PodStatus{Conditions: slices.Clone(ready)}
	case *corev1.Secret:
		if o.Annotations = nil; o.Type == "helm.sh/release.v1" {
			o.Data = nil
		}
	case *v1.NodeRevision:
		t.share(o.Spec.Configs)
	case *v1.NodeState:
		o.Spec.Turns = t.turns.Of(o.Spec.Turns)
	}
	return object, nil
}

// share makes equal configs of two revisions one in memory. Each host with an override has a revision of its own, with all the others' configs.
func (t *trimmer) share(configs []v1.RevisionConfig) {
	if len(configs) < 2 {
		return
	}
	if last := t.last.Load(); last != nil {
		for i := range configs {
			at, found := slices.BinarySearchFunc(*last, configs[i].Name, func(c v1.RevisionConfig, name string) int { return strings.Compare(c.Name, name) })
			if found && reflect.DeepEqual((*last)[at], configs[i]) {
				configs[i] = (*last)[at]
			}
		}
	}
	t.last.Store(&configs)
}
