package service

import (
	"cmp"
	"context"
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
)

// provenAnnotation holds, on a task's DaemonSet, the last edition that has succeeded everywhere.
const provenAnnotation = v1.Group + "/proven"

// edition is a task's pod, with no placement, and the nodes that it was meant for.
type edition struct {
	corev1.PodTemplateSpec
	Nodes *metav1.LabelSelector `json:"nodes,omitempty"`
}

func (e *edition) version() string { return e.Labels[checksumLabel] }

type tasks struct {
	cluster
	metrics *taskMetrics
}

// Reconcile implements reconcile.Reconciler.
func (r tasks) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var task v1.NodeTask
	if err := r.client.Get(ctx, request.NamespacedName, &task); apierrors.IsNotFound(err) || task.DeletionTimestamp != nil {
		r.metrics.forget(request.Name) // Kubernetes collects what it owned.
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	before := task.DeepCopy()
	verdict, err := r.run(ctx, &task)
	result, err := r.conclude(ctx, before, &task, &task.Status.Progress, verdict, err)
	r.metrics.condition(task.Name, &task.Status.Progress, task.Generation)
	return result, err
}

func (r tasks) run(ctx context.Context, object *v1.NodeTask) (verdict, error) {
	o := owner{object, config.KindTask, taskComponent, r.Namespace}
	task, findings := config.CompileTask(object.Name, &object.Spec)
	if err := invalid(object.Unreadable, findings); err != nil {
		return verdict{}, err
	}
	pod, err := r.taskTemplate(ctx, o, task)
	if err != nil {
		return verdict{}, err
	}
	wanted := &edition{*pod, object.Spec.NodeSelector}
	proven, err := r.proven(ctx, o)
	if err != nil {
		return verdict{}, err
	}
	pods, nodes, err := r.look(ctx, o)
	if err != nil {
		return verdict{}, err
	}
	placement := object.Spec.Workload
	pick := func(selector labels.Selector) []taskHost {
		return taskHosts(hosts(nodes, selector, tolerations(&placement, v1.AsDaemonSet)), pods)
	}
	all := pick(task.Nodes)
	picked := all
	if proven.version() != "" && proven.version() != wanted.version() {
		// Nodes that the same edit adds would all get an untried script at once, or on a halt one that was never meant for them.
		placement.NodeSelector = both(proven.Nodes, wanted.Nodes)
		if selector, err := metav1.LabelSelectorAsSelector(placement.NodeSelector); err == nil {
			picked = pick(selector)
		}
		if len(picked) == 0 {
			picked, proven, placement.NodeSelector = all, new(edition), wanted.Nodes
		}
	}
	p := planTask(picked, wanted.version(), proven.version(), task.Parallel)
	if p.proves && len(picked) < len(all) {
		p, proven = planTask(all, wanted.version(), wanted.version(), task.Parallel), wanted
	}
	p.status.Progress, p.status.Nodes = object.Status.Progress, int32(len(all))
	object.Status = p.status
	r.metrics.set(object.Name, all, &p.status)

	handed := wanted
	if p.proves || proven.version() == wanted.version() {
		proven, placement.NodeSelector = wanted, wanted.Nodes
	} else if p.holds && p.only == "" {
		handed = proven // A node that joins now must not get what has failed.
	}
	set := taskSet(o, &placement, &handed.PodTemplateSpec, proven, p.only)
	if err := apply(ctx, r.cluster, set); err != nil || set.Status.ObservedGeneration != set.Generation {
		return p.verdict, err // Until Kubernetes has seen the template, a new pod would get the old one.
	}
	for _, pod := range p.replace {
		if err := r.client.Delete(ctx, pod, client.Preconditions{UID: &pod.UID}); client.IgnoreNotFound(err) != nil {
			return p.verdict, err
		}
	}
	return p.verdict, r.dropCopies(ctx, o, pods, pod, &proven.PodTemplateSpec)
}

// both picks the nodes that each of two selectors does. One that is nil picks all.
func both(a, b *metav1.LabelSelector) *metav1.LabelSelector {
	result := cmp.Or(a, new(metav1.LabelSelector)).DeepCopy()
	if b != nil && !equality.Semantic.DeepEqual(a, b) {
		result.MatchExpressions = append(result.MatchExpressions, expressions(b)...)
	}
	return result
}

// proven returns an empty edition for a task that has none. That of a deleted task of the same name does not count.
func (r tasks) proven(ctx context.Context, o owner) (*edition, error) {
	var set appsv1.DaemonSet
	var proven edition
	found, err := r.existing(ctx, o, &set)
	if !found || !metav1.IsControlledBy(&set, o) || json.Unmarshal([]byte(set.Annotations[provenAnnotation]), &proven) != nil {
		return new(edition), err
	}
	return &proven, nil
}

// taskSet replaces no pod by itself. Kubernetes' own rolling update would stop at a node that is down, and skip its budget for pods that fail.
func taskSet(o owner, w *v1.Workload, template *corev1.PodTemplateSpec, proven *edition, only string) *appsv1.DaemonSet {
	set := &appsv1.DaemonSet{ObjectMeta: o.meta(), Spec: appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: o.labels()}, Template: *template.DeepCopy(), RevisionHistoryLimit: new(int32(1)),
		UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType},
	}}
	if place(&set.Spec.Template.Spec, w, v1.AsDaemonSet, only); proven.Labels != nil {
		text, _ := json.Marshal(proven)
		set.Annotations = map[string]string{provenAnnotation: string(text)}
	}
	return set
}
