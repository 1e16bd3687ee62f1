// Package service runs NodeTasks and DNSCaches as workloads in Keelson's namespace.
package service

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/task/report"
)

// Options are what the chart knows.
type Options struct {
	Namespace string
	// AgentImage holds keelson, which runs each task. DNSImage is the default for a cache.
	AgentImage, DNSImage, PullPolicy string
	PullSecrets                      []string
	// TaskAccount is the service account through which a task's pod reports.
	TaskAccount string
	// Server is the API server's URL, and ClusterDomain the domain, as this pod knows them.
	Server, ClusterDomain string
	Now                   func() time.Time
}

// gather is how long events are left to add up, since a pass looks at every pod.
const gather = 250 * time.Millisecond

// gatherRoutine is the same for reports that only move a metric, of which thousands of nodes send many each second.
const gatherRoutine = 15 * time.Second

// cluster is how the two reconcilers reach it.
type cluster struct {
	Options
	// client reads from the manager's cache, own from one of what this package makes, and live from the API server.
	client    client.Client
	own, live client.Reader
	applied   *applied
}

// Add adds both controllers to a manager.
func Add(mgr manager.Manager, options Options) error {
	own, err := cache.New(mgr.GetConfig(), cache.Options{
		Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient(), DefaultTransform: trim,
		DefaultNamespaces:    map[string]cache.Config{options.Namespace: {}},
		DefaultLabelSelector: labels.SelectorFromSet(labels.Set{managerLabel: managerName}),
	})
	if err != nil {
		return err
	}
	c := cluster{Options: options, client: mgr.GetClient(), own: own, live: mgr.GetAPIReader(), applied: new(applied)}
	build := func(component string, kind client.Object, list client.ObjectList, made ...client.Object) *builder.Builder {
		all := later(func(ctx context.Context, _ client.Object) []string { return c.names(ctx, list) })
		owner := later(func(_ context.Context, object client.Object) []string {
			if object.GetLabels()[componentLabel] != component {
				return nil
			}
			return []string{object.GetLabels()[instanceLabel]}
		})
		retries := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 30*time.Second)
		b := builder.ControllerManagedBy(mgr).Named(component).WithOptions(controller.Options{RateLimiter: retries}).
			For(kind, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
			Watches(&corev1.Node{}, all, builder.WithPredicates(predicate.Funcs{UpdateFunc: nodeChanged})).
			Watches(&corev1.ConfigMap{}, all)
		for _, object := range append(made, &corev1.Pod{}, &appsv1.DaemonSet{}) {
			b = b.WatchesRawSource(source.Kind(own, object, owner))
		}
		if component == taskComponent {
			return b.Watches(&corev1.Secret{}, all)
		}
		return b.Watches(&corev1.Service{}, all)
	}
	return errors.Join(mgr.Add(own),
		build(taskComponent, &v1.NodeTask{}, &v1.NodeTaskList{}).Complete(tasks{c, newTaskMetrics()}),
		build(dnsComponent, &v1.DNSCache{}, &v1.DNSCacheList{}, &appsv1.Deployment{}, &corev1.Service{}, &policyv1.PodDisruptionBudget{}).
			Complete(caches{c, newCacheMetrics()}))
}

// names returns those of all objects of a list's kind.
func (c cluster) names(ctx context.Context, empty client.ObjectList) (names []string) {
	list := empty.DeepCopyObject().(client.ObjectList)
	_ = c.client.List(ctx, list, client.UnsafeDisableDeepCopy) // Before the cache is filled, each gets a pass anyway.
	_ = meta.EachListItem(list, func(item runtime.Object) error {
		names = append(names, item.(client.Object).GetName())
		return nil
	})
	return names
}

func later(names func(context.Context, client.Object) []string) handler.EventHandler {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	add := func(ctx context.Context, object client.Object, q queue, pause time.Duration) {
		for _, name := range names(ctx, object) {
			q.AddAfter(reconcile.Request{NamespacedName: client.ObjectKey{Name: name}}, pause)
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { add(ctx, e.Object, q, gather) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { add(ctx, e.ObjectNew, q, pauseFor(e)) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { add(ctx, e.Object, q, gather) },
	}
}

func pauseFor(e event.UpdateEvent) time.Duration {
	was, isPod := e.ObjectOld.(*corev1.Pod)
	if is, _ := e.ObjectNew.(*corev1.Pod); isPod && succeeds(was) && succeeds(is) && is.DeletionTimestamp == nil &&
		maps.Equal(was.Labels, is.Labels) && equality.Semantic.DeepEqual(was.Status, is.Status) {
		return gatherRoutine
	}
	return gather
}

func succeeds(pod *corev1.Pod) bool {
	var run report.Run
	return json.Unmarshal([]byte(pod.Annotations[report.LastRun]), &run) == nil && run.Error == ""
}

func nodeChanged(e event.UpdateEvent) bool {
	was, is := e.ObjectOld.(*corev1.Node), e.ObjectNew.(*corev1.Node)
	return !maps.Equal(was.Labels, is.Labels) || !slices.Equal(was.Status.Conditions, is.Status.Conditions) ||
		!equality.Semantic.DeepEqual(was.Spec.Taints, is.Spec.Taints) || !equality.Semantic.DeepEqual(was.Status.Capacity, is.Status.Capacity)
}

// trim keeps of a pod what the reconcilers read.
func trim(object any) (any, error) {
	if o, ok := object.(client.Object); ok {
		o.SetManagedFields(nil)
	}
	if pod, ok := object.(*corev1.Pod); ok {
		node := pod.Spec.NodeName
		// A DaemonSet's pod names its node in its affinity until it is scheduled.
		if a := pod.Spec.Affinity; node == "" && a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
			for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
				if len(term.MatchFields) > 0 && len(term.MatchFields[0].Values) > 0 {
					node = term.MatchFields[0].Values[0]
				}
			}
		}
		pod.Spec, pod.OwnerReferences = corev1.PodSpec{NodeName: node}, nil
		for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
			for i, s := range statuses {
				statuses[i] = corev1.ContainerStatus{Name: s.Name, State: s.State, LastTerminationState: s.LastTerminationState}
			}
		}
	}
	return object, nil
}
