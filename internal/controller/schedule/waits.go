package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "keelson.dev/keelson/api/v1"
)

// wait is why a slot is not done. Its sentence is put together only for the first node with each reason.
type wait struct {
	reason v1.WaitReason
	format string
	args   []any
}

func waitf(reason v1.WaitReason, format string, args ...any) *wait {
	return &wait{reason, format, args}
}

type clock time.Time

func (c clock) String() string { return time.Time(c).UTC().Format(time.RFC3339) }

func (f *Fleet) waitOf(s *Slot) *wait {
	n := s.node
	draining := Fenced(&n.Spec) && !n.admitted() && n.need(s) != nil
	given := s.Move == Forward || s.Move == Back || s.Move == Stay && (s.AtTarget || !s.Applied && !s.Kept || n.need(s) != nil)
	if taker := s.waitsFor(); taker != nil && f.stopped(s) == nil {
		return waitf(v1.WaitTurn, "on %s it waits for config %s, which shares a value with it or takes over an item", n.Name, taker.Rollout.Name)
	}
	switch {
	case !given:
		if w := f.room(s); w != nil {
			return w
		}
		return waitf(v1.WaitTurn, "%s is next", n.Name)
	case n.State.Status.Phase == v1.PhaseRebooting:
		return waitf(v1.WaitApplying, "%s is rebooting", n.Name)
	case n.busy():
		return waitf(v1.WaitApplying, "%s: %s", n.Name, n.says())
	case f.absent(n) != "":
		return waitf(v1.WaitNode, "waiting for %s", f.absent(n))
	case s.Move != Stay:
	case n.failed(s) && n.Spec.Attempt == n.State.Spec.Attempt:
		return waitf(v1.WaitFailed, "it failed on %s: %s", n.Name, n.says())
	case s.blocked != nil:
		return s.blocked
	case draining && n.Finding.Blocked:
		return waitf(v1.WaitDrainBlocked, "the drain of %s is blocked: %s", n.Name, n.Finding.Problem)
	case draining:
		return waitf(v1.WaitDraining, "%s is being drained: %s", n.Name, cmp.Or(n.Finding.Problem, "its pods are leaving"))
	case n.current() && (n.State.Status.Phase == v1.PhaseWaiting || n.State.Status.Phase == v1.PhaseRemoving):
		return waitf(v1.WaitApplying, "%s: %s", n.Name, n.says())
	}
	return waitf(v1.WaitApplying, "%s is applying it", n.Name)
}

func (r *Rollout) record(w *wait, n *Node) {
	waits := &r.Status.Waits
	i := slices.IndexFunc(*waits, func(known v1.Wait) bool { return known.Reason == w.reason })
	if i < 0 {
		i, *waits = len(*waits), append(*waits, v1.Wait{Reason: w.reason, Node: n.Name, Message: v1.Clip(fmt.Sprintf(w.format, w.args...))})
	}
	(*waits)[i].Nodes++
}

// mark sets the conditions.
func (f *Fleet) mark(r *Rollout) {
	order := []v1.WaitReason{
		v1.WaitFailed, v1.WaitDrainBlocked, v1.WaitUnhealthy, v1.WaitDraining, v1.WaitApplying, v1.WaitHalted,
		v1.WaitPaused, v1.WaitApproval, v1.WaitWindow, v1.WaitBudget, v1.WaitSoaking, v1.WaitTurn, v1.WaitNode,
	}
	s := &r.Status
	slices.SortFunc(s.Waits, func(a, b v1.Wait) int { return slices.Index(order, a.Reason) - slices.Index(order, b.Reason) })
	condition, reason, message := v1.Ready, "Applied", "every node has it"
	switch {
	case s.Halt != nil:
		condition, reason = v1.Stalled, string(v1.WaitHalted)
		message = fmt.Sprintf("halted until it is edited or retried, because it failed on %s: %s", s.Halt.First(), s.Halt.Message)
		if r.NewSecret {
			message = strings.TrimSuffix(message, ".") + ". Nodes that passed keep the Secret's new value until you put the old one back."
		}
	case s.Remaining > 0:
		if condition, reason, message = v1.Reconciling, string(s.Waits[0].Reason), s.Waits[0].Message; s.Waits[0].Reason == v1.WaitFailed {
			condition = v1.Stalled
		}
	case r.Undoing() != nil:
		condition, reason, message = v1.Stalled, "Undone", fmt.Sprintf("version %d is undone on every node, until the config is next edited", r.Undoing().From)
	case len(s.Waits) > 0:
		message += "; " + s.Waits[0].Message
	case !s.Finished && r.Takers != nil:
		message += ", and it can go back until config " + r.Takers[0].Name + ", which takes over some of its items, is proven"
	case !s.Finished:
		message += ", and the last wave soaks"
	}
	s.Mark(r.Generation, condition, reason, message, metav1.NewTime(f.Now))
}
