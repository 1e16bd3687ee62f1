package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/controller/schedule"
	"keelson.dev/keelson/internal/finding"
)

// version is one version of one config, compiled.
type version struct {
	*config.Config
	findings finding.List
	// stored keeps the version for when an edit makes the config invalid.
	stored     *revision
	usesLabels bool
	// references holds the ids of the Secrets and ConfigMaps that it names.
	references []string
}

// revision is a NodeRevision that should exist.
type revision struct {
	name string
	size int
	spec *v1.NodeRevisionSpec
}

func newRevision(spec *v1.NodeRevisionSpec) *revision {
	spec.Format = v1.RevisionFormat
	name, size := spec.Name()
	return &revision{name, size, spec}
}

// digestOf is equal for configs that come to the same on a node.
func digestOf(assigned v1.RevisionConfig) string {
	return newRevision(&v1.NodeRevisionSpec{Configs: []v1.RevisionConfig{assigned}}).name
}

func (p *planner) compile(name string, spec *v1.NodeConfigSpec) *version {
	c, findings := config.Compile(name, spec, p.Kinds)
	v := &version{Config: c, findings: findings, usesLabels: c.UsesLabels()}
	for _, ref := range c.References() {
		v.references = append(v.references, ref.ID())
	}
	slices.Sort(v.references)
	v.references = slices.Compact(v.references)
	v.stored = newRevision(&v1.NodeRevisionSpec{Configs: []v1.RevisionConfig{{Name: name, Spec: spec}}})
	if v.stored.size > v1.MaxObjectBytes {
		v.findings.Errorf(finding.Position{}, "it takes %d KiB, and the limit is %d: ship large files as packages", v.stored.size>>10, v1.MaxObjectBytes>>10)
	}
	return v
}

// standing is how one NodeConfig stands in a pass.
type standing struct {
	name string
	// object is nil for a config that is deleted.
	object *v1.NodeConfig
	// inForce is the spec if that is valid, and else the last valid version, or nil.
	inForce *version
	// refused is the spec if it is not in force, and claims are the ids of the items that it would add.
	refused *version
	claims  []string
	// carried says that some node's revision has a version of it.
	carried bool
	// rollout is nil while there is no version to roll out, and nodes keep what they have.
	rollout       *schedule.Rollout
	storedRollout *v1.NodeRollout
	// newest is the version in force with its values, and target what nodes are brought to. Any may be nil.
	newest, target, proven *release
	// stalled is why the config needs a person.
	reason, stalled string
	warnings        []string

	nodes, applied, drifted, failed int32
	// failure is what the first failed node says, and waiting names a node that has yet to apply.
	failure, waiting string
}

func (s *standing) stall(reason, format string, args ...any) {
	if s.reason == "" {
		s.reason, s.stalled = reason, fmt.Sprintf(format, args...)
	}
}

// accept decides which version of a config is in force.
func (p *planner) accept(w *world, object *v1.NodeConfig) *standing {
	s := &standing{name: object.Name, object: object}
	latest := p.versions.get(fmt.Sprint(object.UID, "/", object.Generation), func() *version { return p.compile(object.Name, new(object.Spec)) })
	faults, warnings := sentences(object.Unreadable, latest.findings)
	s.warnings = warnings
	reason := "Invalid"
	for _, item := range latest.Items {
		if missing := (&config.Set{Data: w.data}).Missing(item); missing != "" && latest.findings.Err() == nil {
			reason, faults = "MissingReference", append(faults, fmt.Sprintf("%s: %s in namespace %s", item.ID(), missing, p.Namespace))
		}
	}
	if warning := weakSecretScope(latest); warning != "" {
		s.warnings = slices.Insert(s.warnings, 0, warning)
	}
	if len(faults) == 0 {
		s.inForce, p.accepted.now[object.UID] = latest, latest
		return s
	}
	s.stall(reason, "nodes keep what they have of this config: %s", strings.Join(faults, "; "))
	// What this process accepted last may be newer than the status in its cache.
	s.inForce = p.accepted.find(object.UID, func() *version {
		return cmp.Or(p.keptRelease(w, object.Name, object.Status.Accepted), new(release)).version
	})
	s.refused, s.claims = latest, addedItems(latest, s.inForce)
	return s
}

// addedItems returns enough of the ids that are in one version and not another to recognise a config by.
func addedItems(now, before *version) (ids []string) {
	const enough = 100
	had := map[string]bool{}
	for i := 0; before != nil && i < len(before.Items); i++ {
		had[before.Items[i].ID()] = true
	}
	for _, item := range now.Items {
		if !had[item.ID()] && len(ids) < enough {
			had[item.ID()], ids = true, append(ids, item.ID())
		}
	}
	return ids
}

// sentences words what is wrong with an object for its status.
func sentences(unreadable string, findings finding.List) (faults, warnings []string) {
	if unreadable != "" {
		faults = append(faults, unreadable)
	}
	for _, f := range findings {
		text := strings.TrimPrefix(f.Field+": "+f.Message, ": ")
		if f.Hint != "" {
			text += " (" + f.Hint + ")"
		}
		if f.Severity == finding.Error {
			faults = append(faults, text)
		} else {
			warnings = append(warnings, text)
		}
	}
	return faults, warnings
}

// weakSecretScope warns of a Secret that any node could get by giving itself a label.
func weakSecretScope(v *version) string {
	if v.Rank.Scope != config.ScopeLabel || !slices.ContainsFunc(v.references, func(id string) bool { return strings.HasPrefix(id, config.KindSecret+"/") }) {
		return ""
	}
	for key := range v.Spec.NodeSelector.MatchLabels {
		if !kubeletCanSet(key) {
			return ""
		}
	}
	for _, e := range v.Spec.NodeSelector.MatchExpressions {
		if (e.Operator == metav1.LabelSelectorOpIn || e.Operator == metav1.LabelSelectorOpExists) && !kubeletCanSet(e.Key) {
			return ""
		}
	}
	return "a Secret is scoped only by labels that a kubelet can give itself, so any node could obtain it: " +
		"use nodeNames, or a label under node-restriction.kubernetes.io/"
}

// kubeletCanSet follows the NodeRestriction admission plugin, which keeps a kubelet from most labels
// under kubernetes.io and k8s.io, and from no others.
func kubeletCanSet(key string) bool {
	domain, _, hasDomain := strings.Cut(key, "/")
	under := func(parent string) bool {
		return hasDomain && (domain == parent || strings.HasSuffix(domain, "."+parent))
	}
	return !under("kubernetes.io") && !under("k8s.io") || under("kubelet.kubernetes.io") || under("node.kubernetes.io") ||
		slices.Contains([]string{
			"kubernetes.io/hostname", "kubernetes.io/arch", "kubernetes.io/os",
			"beta.kubernetes.io/instance-type", "beta.kubernetes.io/arch", "beta.kubernetes.io/os",
			"topology.kubernetes.io/zone", "topology.kubernetes.io/region",
			"failure-domain.beta.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/region",
		}, key)
}
