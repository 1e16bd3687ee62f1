package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/controller/drain"
)

type caches struct {
	cluster
	metrics *cacheMetrics
}

// Reconcile implements reconcile.Reconciler.
func (r caches) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var cache v1.DNSCache
	if err := r.client.Get(ctx, request.NamespacedName, &cache); apierrors.IsNotFound(err) || cache.DeletionTimestamp != nil {
		r.metrics.forget(request.Name)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	if err := r.protect(ctx, &cache); apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: gather}, nil
	} else if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	before := cache.DeepCopy()
	verdict, err := r.run(ctx, &cache)
	result, err := r.conclude(ctx, before, &cache, &cache.Status.Progress, verdict, err)
	r.metrics.set(&cache)
	return result, err
}

// protect keeps a deleted CRD from taking the cluster's DNS with it. This finalizer is Kubernetes' own, so it needs no controller
// of Keelson's, and it counts only for a deletion that does not say what becomes of the dependents, which kubectl does.
func (r caches) protect(ctx context.Context, cache *v1.DNSCache) error {
	before := cache.DeepCopy()
	if !controllerutil.AddFinalizer(cache, metav1.FinalizerOrphanDependents) {
		return nil
	}
	return r.client.Patch(ctx, cache, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// rollout is how far a Deployment or DaemonSet is.
type rollout struct {
	wanted int32
	done   bool
	// refused says why Kubernetes makes no pods.
	refused string
}

func (r caches) run(ctx context.Context, object *v1.DNSCache) (verdict, error) {
	o, status := owner{object, config.KindCache, dnsComponent, r.Namespace}, &object.Status
	pods, nodes, err := r.look(ctx, o)
	if err != nil {
		return verdict{}, err
	}
	status.Serving = int32(len(slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return !serving(&pod) })))
	cache, findings := config.CompileCache(object.Name, &object.Spec)
	if err := invalid(object.Unreadable, findings); err != nil {
		return verdict{}, err
	}
	as := cmp.Or(object.Spec.DeployAs, v1.AsDeployment)
	picked := hosts(nodes, cache.Nodes, tolerations(&object.Spec.Workload, as))
	if as == v1.AsDaemonSet && len(picked) == 0 {
		// Kubernetes would stop every pod at once.
		return verdict{}, stallf("NoNodes", "it picks no node, so its pods are left as they are: check nodeSelector and tolerations")
	}
	service, err := r.serve(ctx, o, cache, reach{as == v1.AsDaemonSet, len(picked) == len(nodes), servedOnEach(picked, pods, "")})
	if err != nil {
		return verdict{}, err
	}
	s := &cache.Settings
	if status.Addresses, err = service.Spec.ClusterIPs, r.discover(ctx, o, s, service); err != nil {
		return verdict{}, err
	}
	status.ClusterDomain, status.ClusterDNS = s.ClusterDomain.String(), nil
	for _, server := range s.ClusterDNS {
		status.ClusterDNS = append(status.ClusterDNS, server.String())
	}
	text, _ := json.Marshal(s)
	configMap, err := r.copyFiles(ctx, o, "settings", map[string][]byte{settingsFile: text})
	if err != nil {
		return verdict{}, err
	}
	template := r.dnsTemplate(o, &object.Spec.Workload, as, configMap)
	var progress rollout
	if as == v1.AsDaemonSet {
		progress, err = r.daemonSet(ctx, o, template, picked, pods)
	} else {
		progress, err = r.deployment(ctx, o, template, cache.Replicas(int32(len(nodes)), cores(nodes), int32(len(picked))))
	}
	if status.Pods = progress.wanted; err == nil && progress.done {
		err = errors.Join(r.retire(ctx, o, as), r.dropCopies(ctx, o, pods, &template))
	}
	return judgeCache(status, progress, pods, template.Labels[checksumLabel], r.Now()), err
}

// reach says whether a cache is a DaemonSet, whether it picks every node, and whether it serves on each of those that is up.
type reach struct{ daemonSet, everyNode, served bool }

// serve keeps queries on their node only once a DaemonSet is all that there is, and has every node: Kubernetes drops those of a node with no pod.
func (r caches) serve(ctx context.Context, o owner, cache *config.Cache, has reach) (*corev1.Service, error) {
	var old corev1.Service
	found, err := r.existing(ctx, o, &old)
	deployed, deployedErr := r.existing(ctx, o, &appsv1.Deployment{})
	if err = cmp.Or(err, deployedErr); err != nil {
		return nil, err
	}
	clusterIP := old.Spec.ClusterIP
	if fixed := cache.Settings.Addresses; len(fixed) > 0 {
		if had, _ := netip.ParseAddr(clusterIP); found && had != fixed[0] {
			return nil, stallf("Conflict", "its Service has the address %s, which pods may be using, and that cannot change: "+
				"make a second cache with the new one, or delete the Service %s", clusterIP, o.name())
		}
		clusterIP = fixed[0].String()
	}
	alone := has.daemonSet && !deployed
	wasLocal := old.Spec.InternalTrafficPolicy != nil && *old.Spec.InternalTrafficPolicy == corev1.ServiceInternalTrafficPolicyLocal
	service := dnsService(o, clusterIP, alone && has.everyNode && (has.served || wasLocal))
	if alone && !has.everyNode {
		near := service.DeepCopy()
		near.Spec.TrafficDistribution = new(corev1.ServiceTrafficDistributionPreferSameNode)
		// Kubernetes before 1.34 refuses that.
		if err := apply(ctx, r.cluster, near); !errors.As(err, new(*stall)) {
			return near, err
		}
	}
	return service, apply(ctx, r.cluster, service)
}

// servedOnEach reports whether some node is up, and each such has a pod that serves: of one version, if that is given.
// A node that is down must not hold up the rest for ever.
func servedOnEach(picked []node, pods []corev1.Pod, version string) bool {
	served := map[string]bool{}
	for i := range pods {
		if pod := &pods[i]; serving(pod) && (version == "" || pod.Labels[checksumLabel] == version) {
			served[pod.Spec.NodeName] = true
		}
	}
	return countReady(picked) > 0 && !slices.ContainsFunc(picked, func(n node) bool { return n.ready && !served[n.name] })
}

func countReady(nodes []node) (up int32) {
	for _, n := range nodes {
		up += int32(boolInt(n.ready))
	}
	return up
}

func cores(nodes []corev1.Node) int32 {
	var milliCores int64
	for i := range nodes {
		milliCores += nodes[i].Status.Capacity.Cpu().MilliValue()
	}
	return int32(milliCores / 1000)
}

func (r caches) daemonSet(ctx context.Context, o owner, template corev1.PodTemplateSpec, picked []node, pods []corev1.Pod) (rollout, error) {
	set := dnsDaemonSet(o, template)
	err := apply(ctx, r.cluster, set)
	s := set.Status
	// Its counts say that the pods have settled. They take a pod that never starts, on a node that is down, for an updated one.
	settled := s.ObservedGeneration == set.Generation && min(s.UpdatedNumberScheduled, s.NumberAvailable) >= countReady(picked)
	return rollout{wanted: s.DesiredNumberScheduled, done: settled && servedOnEach(picked, pods, template.Labels[checksumLabel])}, err
}

func (r caches) deployment(ctx context.Context, o owner, template corev1.PodTemplateSpec, replicas int32) (rollout, error) {
	deployment := dnsDeployment(o, template, replicas)
	err := errors.Join(apply(ctx, r.cluster, deployment), apply(ctx, r.cluster, dnsBudget(o)))
	s := deployment.Status
	progress := rollout{wanted: replicas, done: s.ObservedGeneration == deployment.Generation && s.Replicas == replicas && s.UpdatedReplicas == replicas && s.AvailableReplicas == replicas}
	for _, c := range s.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			progress.refused = c.Message
		}
	}
	return progress, err
}

// retire takes away the other kind of workload, now that this one serves.
func (r caches) retire(ctx context.Context, o owner, as v1.DeployAs) (err error) {
	others := []client.Object{&appsv1.DaemonSet{}}
	if as == v1.AsDaemonSet {
		others = []client.Object{&appsv1.Deployment{}, &policyv1.PodDisruptionBudget{}}
	}
	for _, other := range others {
		if found, _ := r.existing(ctx, o, other); found {
			err = errors.Join(err, client.IgnoreNotFound(r.client.Delete(ctx, other)))
		}
	}
	return err
}

func serving(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && drain.Ready(pod) }

// patience is how long a pod may run before its first look-up must have succeeded.
const patience = 30 * time.Second

func judgeCache(status *v1.DNSCacheStatus, progress rollout, pods []corev1.Pod, version string, now time.Time) verdict {
	switch {
	case progress.refused != "":
		return verdict{condition: v1.Stalled, reason: "Refused", message: progress.refused}
	case progress.done:
		return verdict{condition: v1.Ready, reason: "Serving", message: "it answers at " + status.Addresses[0]}
	}
	for i := range pods {
		pod := &pods[i]
		if pod.Labels[checksumLabel] != version || pod.DeletionTimestamp != nil || serving(pod) {
			continue
		}
		why := cannotStart(pod)
		for _, container := range pod.Status.ContainerStatuses {
			if running := container.State.Running; running != nil && now.Sub(running.StartedAt.Time) > patience {
				why = fmt.Sprintf("it gets no answer for kubernetes.default.svc.%s from %v: check clusterDomain and clusterDNS", status.ClusterDomain, status.ClusterDNS)
			}
		}
		if why != "" {
			return verdict{condition: v1.Stalled, reason: "PodFailing", message: fmt.Sprintf("pod %s does not serve, and %d others do: %s", pod.Name, status.Serving, why)}
		}
	}
	return verdict{v1.Reconciling, "Rolling", "its pods are starting", patience / 3}
}
