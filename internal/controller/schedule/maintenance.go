package schedule

import (
	"slices"
	"time"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
)

// paused says why nothing new may start for a slot. It is nil if something may.
func (f *Fleet) paused(s *Slot) *wait {
	n, r := s.node, s.Rollout
	switch {
	case f.Pause != "":
		return waitf(v1.WaitPaused, "%s: keelson fleet resume goes on", f.Pause)
	case r.Spec.Paused && r.Spec.Reason != "":
		return waitf(v1.WaitPaused, "it is paused (%s): keelson fleet resume %s goes on", r.Spec.Reason, r.Name)
	case r.Spec.Paused:
		return waitf(v1.WaitPaused, "it is paused: keelson fleet resume %s goes on", r.Name)
	case n.Hold != "":
		return waitf(v1.WaitPaused, "%s", n.Hold)
	case n.Policy.Spec.Paused:
		return waitf(v1.WaitPaused, "%s is paused", n.Policy)
	}
	return nil
}

// stopped is paused, or halted.
func (f *Fleet) stopped(s *Slot) *wait {
	if halt := s.Rollout.Status.Halt; halt != nil {
		return waitf(v1.WaitHalted, "no node gets it, since it failed on %s", halt.First())
	}
	return f.paused(s)
}

// gate finds, for each disruption that a node needs, what stands in its way apart from other nodes.
func (f *Fleet) gate(n *Node) {
	for _, s := range n.Slots {
		if need := n.need(s); need != nil && !n.Joining {
			s.blocked = f.permit(s, need.Disruption)
		}
	}
}

func (f *Fleet) permit(s *Slot, disruption v1.Disruption) *wait {
	n, r := s.node, s.Rollout
	stop := f.stopped(s)
	if s.AtProven && !s.AtTarget || s.Applied {
		stop = f.paused(s) // A halt stops neither the way back nor a repair.
	}
	switch {
	case stop != nil:
		return stop
	case n.Policy.Spec.Approval == v1.ApprovalManual && r.Spec.Approved != r.Status.Change:
		return waitf(v1.WaitApproval, "%s needs a %s: keelson fleet approve %s allows it", n.Name, disruption, r.Name)
	case !n.pool.until.IsZero() && !f.passed(n.pool.until) && !n.pool.open:
		return waitf(v1.WaitWindow, "%s needs a %s, and the next window of %s opens at %s", n.Name, disruption, n.Policy, clock(n.pool.until))
	}
	return nil
}

// admissible returns the configs for which a node may be disrupted, as far as it alone is concerned, and how much.
func (f *Fleet) admissible(n *Node) (configs []string, most v1.Disruption) {
	if most = v1.DisruptionNone; n.State.Status.Phase == v1.PhaseFailed && len(n.State.Status.FailedConfigs) == 0 {
		return nil, most
	}
	for _, s := range n.Slots {
		need := n.need(s)
		if need == nil || s.blocked != nil || s.Move == Withdraw || s.Kept && !need.Repair || n.failed(s) {
			continue
		}
		if back := n.Spec.GivenBack; back != nil && drains(need.Disruption) {
			s.blocked = waitf(v1.WaitDrainBlocked, "the drain of %s timed out, and the node was given back: %s", n.Name, back.Message)
			continue
		}
		configs, most = append(configs, need.Config), most.Max(need.Disruption)
	}
	slices.Sort(configs)
	return configs, most
}

func drains(disruption v1.Disruption) bool { return disruption.Exceeds(v1.DisruptionRestart) }

// Fenced reports whether a node's pods are to be kept off it.
func Fenced(spec *v1.NodeStateSpec) bool {
	return spec.Maintenance != nil && drains(spec.Maintenance.Disruption)
}

// maintain takes a node through a disruption: a place in the budget, a drain, admission, and the way out.
func (f *Fleet) maintain(n *Node) {
	if n.busy() {
		return
	}
	f.reconsiderDrain(n)
	configs, most := f.admissible(n)
	// A joining node may need its configs in order to become Ready.
	possible, m := len(configs) > 0 && (f.absent(n) == "" || n.Joining && n.Down && !f.Unanswered(n)), n.Spec.Maintenance
	switch {
	case n.admitted() && n.current():
		// One that is not Ready yet goes on counting against the budget, and may need a pod that the taint keeps off.
		n.Spec.Maintenance = nil
	case n.admitted():
		// The agent has not begun, and cannot once this is written.
		if !possible || slices.ContainsFunc(m.Admitted, func(name string) bool { return !slices.Contains(configs, name) }) {
			n.Spec.Maintenance = nil
		}
	case !possible:
		n.Spec.Maintenance = nil
	case m != nil:
		f.drain(n, configs, most)
	case n.planned() && f.takePlace(n):
		// Changes that have passed their canary share the disruption, whichever wave the node would be in.
		f.advance(n, func(s *Slot) bool {
			return drains(most) && !n.Joining && s.Rollout.tried && s.Undeliverable == "" && f.mayChange(n) && f.stopped(s) == nil && f.permit(s, most) == nil
		})
		if n.Spec.Maintenance = n.maintenance(f.Now.UnixMilli(), most, nil); !drains(most) || n.Joining {
			f.admit(n, configs, most)
		}
	}
}

func (n *Node) maintenance(began int64, most v1.Disruption, admitted []string) *v1.Maintenance {
	return &v1.Maintenance{Began: began, Disruption: most, Cordon: n.Policy.Drain.Cordon, Admitted: admitted}
}

// admit waits until the agent has planned all that it has been given.
func (f *Fleet) admit(n *Node, configs []string, most v1.Disruption) {
	if !n.planned() || !f.mayChange(n) || slices.ContainsFunc(n.Slots, func(s *Slot) bool { return s.moves() }) {
		return
	}
	if n.Spec.Maintenance = n.maintenance(n.Spec.Maintenance.Began, most, configs); n.ControlPlane {
		f.changing = append(f.changing, n)
	}
}

// moves reports whether the decision changes the slot's version.
func (s *Slot) moves() bool {
	return s.Move == Forward && !s.AtTarget || s.Move == Back && !s.AtProven || s.Move == Withdraw && !s.Kept
}

// takePlace counts a node against its budget, or tells its slots why there is no room.
func (f *Fleet) takePlace(n *Node) bool {
	refusal := f.refusal(n)
	for _, s := range n.Slots {
		r := s.Rollout
		if refusal == nil && n.need(s) != nil && s.turn() != 0 && !r.tried && r.disrupting != nil && r.disrupting != s.lane && s.lane.inWaves() {
			refusal = waitf(v1.WaitTurn, "%s waits for the canary of %s", n.Name, r.disrupting.Policy)
		}
	}
	for _, s := range n.Slots {
		switch {
		case n.need(s) == nil || s.blocked != nil:
		case refusal != nil:
			s.blocked = refusal
		case s.turn() != 0:
			s.Rollout.disrupting = s.lane
		}
	}
	if refusal == nil {
		if f.hold(n); !n.Unavailable() {
			f.countAway(n)
		}
	}
	return refusal == nil
}

func (f *Fleet) refusal(n *Node) *wait {
	// A control plane that is being built has nodes that are not Ready, and must not wait for those.
	if i := slices.IndexFunc(f.away, func(o *Node) bool { return o != n && (o.holder || !n.Joining) }); i >= 0 && n.ControlPlane {
		return waitf(v1.WaitBudget, "%s waits, since control-plane nodes go one at a time and %s is %s", n.Name, f.away[i].Name, f.away[i].unavailability())
	}
	p, others := n.pool, len(n.pool.unavailable)
	if n.Unavailable() {
		others--
	}
	switch limit := p.MaxUnavailable.Of(p.nodes); {
	case n.Joining:
	case others >= limit:
		first := p.unavailable[slices.IndexFunc(p.unavailable, func(o *Node) bool { return o != n })]
		return waitf(v1.WaitBudget, "%s waits, since %s allows %d unavailable and %s is %s", n.Name, p.Policy, limit, first.Name, first.unavailability())
	case p.disrupted != nil && p.disrupted.Zone != n.Zone:
		return waitf(v1.WaitBudget, "%s comes after the zone %q", n.Name, p.disrupted.Zone)
	}
	return nil
}

func (n *Node) unavailability() string {
	switch {
	case n.holder:
		return "in maintenance"
	case n.Down:
		return "not Ready"
	}
	return "cordoned"
}

// drain admits a node once its pods are gone, and gives it back if that takes too long.
func (f *Fleet) drain(n *Node, configs []string, most v1.Disruption) {
	m, options, found := n.Spec.Maintenance, n.Policy.Drain, n.Finding
	if most != m.Disruption {
		n.Spec.Maintenance = n.maintenance(m.Began, most, nil)
		return
	}
	draining := found.Task == Drain || found.Task == Force
	end := time.UnixMilli(m.Began).Add(options.Limit)
	if !drains(most) || n.Joining || draining && found.Problem == "" {
		if f.admit(n, configs, most); !n.admitted() && f.passed(end.Add(max(options.Limit, n.Policy.HealthTimeout)+answerTimeout)) {
			n.Spec.Maintenance = nil
		} else if !n.admitted() && draining {
			n.Task = found.Task
		}
		return
	}
	switch {
	case !f.passed(end) || !draining:
		n.Task = Drain
	case options.Force && (found.Task != Force || !f.passed(end.Add(max(options.Limit, config.DefaultHealthTimeout)))):
		n.Task = Force
	default:
		n.Spec.Maintenance = nil
		n.Spec.GivenBack = &v1.GivenBack{Time: stamp(f.Now), Message: v1.Clip(found.Problem), Retry: n.State.Annotations[v1.RetryAnnotation]}
		f.admissible(n)
	}
}

// reconsiderDrain lets a node that was given back be drained again once that could finish. Until then its pods are left in peace.
func (f *Fleet) reconsiderDrain(n *Node) {
	back := n.Spec.GivenBack
	switch {
	case back == nil:
	case back.Retry != n.State.Annotations[v1.RetryAnnotation],
		n.current() && !slices.ContainsFunc(n.State.Status.Needs, func(need v1.Need) bool { return drains(need.Disruption) }),
		n.Finding.Task == Probe && !n.Finding.Blocked:
		n.Spec.GivenBack = nil
	case f.passed(back.Time.Add(n.Policy.Drain.Limit)):
		n.Task = Probe
	}
}
