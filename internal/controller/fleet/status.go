package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "keelson.dev/keelson/api/v1"
)

// count adds a node that the config picks. current says that the node's spec is the one that is wanted.
func (s *standing) count(node string, state *v1.NodeState, applied, current bool) {
	s.nodes++
	if state != nil && slices.ContainsFunc(state.Status.Items, func(item v1.ItemStatus) bool {
		return item.Config == s.object.Name && item.State != v1.ItemHeld
	}) {
		s.drifted++
	}
	var condition metav1.Condition
	if current {
		condition = state.Status.Current(state.Generation)
	}
	switch {
	case condition.Type == v1.Stalled && slices.Contains(state.Status.FailedConfigs, s.object.Name):
		s.fail(node, condition.Message)
	case applied, condition.Type == v1.Stalled && len(state.Status.FailedConfigs) > 0:
		s.applied++
	case condition.Type == v1.Stalled:
		s.fail(node, condition.Message)
	case s.waiting != "":
	case condition.Message != "":
		s.waiting = node + ": " + condition.Message
	case state != nil && len(state.Status.Conditions) == 0:
		s.waiting = node + ", whose agent has not reported"
	default:
		s.waiting = node
	}
}

func (s *standing) fail(node, message string) {
	s.failed++
	s.failure = cmp.Or(s.failure, node+": "+message)
}

// status derives a config's status.
func (s *standing) status(now time.Time) v1.NodeConfigStatus {
	const maxWarnings = 10
	status := v1.NodeConfigStatus{
		Progress: s.object.Status.Progress, Accepted: s.object.Status.Accepted, Proven: s.object.Status.Proven,
		Nodes: s.nodes, Applied: s.applied, Drifted: s.drifted, Failed: s.failed,
	}
	if s.inForce != nil {
		if status.Accepted = s.inForce.stored.name; s.applied > 0 && s.failed == 0 {
			status.Proven = status.Accepted
		}
	}
	for _, warning := range s.warnings[:min(len(s.warnings), maxWarnings)] {
		status.Warnings = append(status.Warnings, v1.Clip(warning))
	}
	condition, reason, message := v1.Ready, "Applied", fmt.Sprintf("applied on %d of %d nodes", s.applied, s.nodes)
	switch {
	case s.reason != "":
		condition, reason, message = v1.Stalled, s.reason, s.stalled
	case s.failed > 0:
		condition, reason, message = v1.Stalled, "ApplyFailed", fmt.Sprintf("failed on %d of %d nodes; %s", s.failed, s.nodes, s.failure)
	case s.applied < s.nodes:
		condition, reason, message = v1.Reconciling, "Applying", message+"; waiting for "+s.waiting
	case s.nodes == 0:
		reason, message = "NoNodes", "it picks no node"
	case s.drifted > 0:
		reason, message = "Drifted", fmt.Sprintf("%s, and drifted on %d: kubectl get nodestates names the items", message, s.drifted)
	}
	status.Mark(s.object.Generation, condition, reason, message, metav1.NewTime(now))
	return status
}
