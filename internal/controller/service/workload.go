package service

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "keelson.dev/keelson/api/v1"
)

const (
	managerLabel   = "app.kubernetes.io/managed-by"
	managerName    = "keelson-controller"
	componentLabel = "app.kubernetes.io/component"
	instanceLabel  = "app.kubernetes.io/instance"
	// checksumLabel differs when a pod has to be replaced.
	checksumLabel = v1.Group + "/checksum"
	// copiesAnnotation lists the ConfigMap and Secret that a pod mounts.
	copiesAnnotation = v1.Group + "/copies"

	taskComponent = "task"
	dnsComponent  = "dns"
)

// owner is a NodeTask or DNSCache.
type owner struct {
	client.Object
	kind, component, namespace string
}

// name is that of everything that is made for it.
func (o owner) name() string { return o.component + "-" + o.GetName() }

func (o owner) labels() map[string]string {
	return map[string]string{"app.kubernetes.io/name": "keelson-" + o.component, componentLabel: o.component, instanceLabel: o.GetName(), managerLabel: managerName}
}

func (o owner) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: o.name(), Namespace: o.namespace, Labels: o.labels(),
		OwnerReferences: []metav1.OwnerReference{{APIVersion: v1.APIVersion, Kind: o.kind, Name: o.GetName(), UID: o.GetUID(), Controller: new(true)}},
	}
}

func (o owner) made() []client.ListOption {
	return []client.ListOption{client.InNamespace(o.namespace), client.MatchingLabels(o.labels()), client.UnsafeDisableDeepCopy}
}

func checksum(values ...any) string {
	data, _ := json.Marshal(values)
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:6])
}

// template returns a pod with no containers and no placement.
func (c cluster) template(o owner, w *v1.Workload, as v1.DeployAs, copies ...string) corev1.PodTemplateSpec {
	priority := map[v1.DeployAs]string{v1.AsDaemonSet: "system-node-critical", v1.AsDeployment: "system-cluster-critical"}[as]
	t := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: o.labels(), Annotations: map[string]string{copiesAnnotation: strings.TrimSpace(strings.Join(copies, " "))}},
		Spec:       corev1.PodSpec{PriorityClassName: *cmp.Or(w.PriorityClassName, &priority), AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false)},
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.PullSecrets, w.ImagePullSecrets)))) {
		t.Spec.ImagePullSecrets = append(t.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	return t
}

// place says where a pod may run: where the workload says, or with a name, only there.
func place(pod *corev1.PodSpec, w *v1.Workload, as v1.DeployAs, only string) {
	pod.NodeSelector, pod.Affinity, pod.Tolerations = map[string]string{corev1.LabelOSStable: "linux"}, nil, tolerations(w, as)
	var term corev1.NodeSelectorTerm
	for _, e := range expressions(cmp.Or(w.NodeSelector, new(metav1.LabelSelector))) {
		term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: e.Key, Operator: corev1.NodeSelectorOperator(e.Operator), Values: e.Values})
	}
	if only != "" {
		term.MatchFields = []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{only}}}
	}
	if len(term.MatchExpressions)+len(term.MatchFields) > 0 {
		pod.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}},
		}}
	}
}

// expressions returns all that a selector requires, its labels included.
func expressions(selector *metav1.LabelSelector) (all []metav1.LabelSelectorRequirement) {
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		all = append(all, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{selector.MatchLabels[key]}})
	}
	return append(all, selector.MatchExpressions...)
}

func tolerations(w *v1.Workload, as v1.DeployAs) (all []corev1.Toleration) {
	switch {
	case w.Tolerations == nil && as == v1.AsDaemonSet:
		return []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	case w.Tolerations == nil:
		return []corev1.Toleration{
			{Key: "node-role.kubernetes.io/control-plane", Operator: corev1.TolerationOpExists}, {Key: "CriticalAddonsOnly", Operator: corev1.TolerationOpExists},
		}
	}
	for _, t := range w.Tolerations {
		toleration := corev1.Toleration{Key: t.Key, Operator: corev1.TolerationOperator(t.Operator), Value: t.Value, Effect: corev1.TaintEffect(t.Effect)}
		if t.TolerationSeconds != nil {
			toleration.TolerationSeconds = new(int64(*t.TolerationSeconds))
		}
		all = append(all, toleration)
	}
	return all
}

// resources takes validated ones. With none, it requests a little, so that the pod is not the first to be evicted.
func resources(r *v1.Resources, cpu, memory v1.Value) corev1.ResourceRequirements {
	list := func(values map[string]v1.Value) (list corev1.ResourceList) {
		for name, value := range values {
			if list == nil {
				list = corev1.ResourceList{}
			}
			list[corev1.ResourceName(name)] = resource.MustParse(string(value))
		}
		return list
	}
	r = cmp.Or(r, &v1.Resources{Requests: map[string]v1.Value{"cpu": cpu, "memory": memory}})
	return corev1.ResourceRequirements{Requests: list(r.Requests), Limits: list(r.Limits)}
}

func emptyDir(name string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}
}

func configMapVolume(name, configMap string, items ...corev1.KeyToPath) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
		LocalObjectReference: corev1.LocalObjectReference{Name: configMap}, Items: items, DefaultMode: new(int32(0o755)),
	}}}
}

// confined is for a container of Keelson's that needs nothing.
func confined() *corev1.SecurityContext {
	const nobody = 65532
	return &corev1.SecurityContext{
		RunAsUser: new(int64(nobody)), RunAsGroup: new(int64(nobody)), RunAsNonRoot: new(true), ReadOnlyRootFilesystem: new(true), AllowPrivilegeEscalation: new(false),
		Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}, SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}
