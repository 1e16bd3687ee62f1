package schedule

import (
	"slices"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
)

// watchedNodes is how many of a wave's nodes have their pods watched. Among thousands of nodes some pod is always failing.
const watchedNodes = 5

// lane is one rollout among the nodes of one policy.
type lane struct {
	*pool
	wave v1.Wave
	// members are the present wave's. unfinished counts earlier waves' nodes too, and gated those that wait for
	// a window or a person.
	members           []*Slot
	unfinished, gated int
	// zone is a node that shows which zone the lane is in.
	zone *Node
	// grew says that this decision gave the change to a node.
	grew bool

	sick     *Node
	sickness *wait
}

func (r *Rollout) wave(policy *config.Policy) v1.Wave {
	if i := slices.IndexFunc(r.Status.Waves, func(w v1.Wave) bool { return w.Policy == policy.Name }); i >= 0 {
		return r.Status.Waves[i]
	}
	return v1.Wave{Policy: policy.Name, Number: 1, Turn: r.Status.Round}
}

func (l *lane) inWaves() bool { return l.Spec.Strategy != v1.StrategyAllAtOnce }

// size follows the policy as it is now.
func (l *lane) size() int {
	if l.wave.Number == 1 || !l.inWaves() {
		return min(l.Canary.Of(l.nodes), l.MaxWave.Of(l.nodes))
	}
	return min(int(l.wave.Size), l.MaxWave.Of(l.nodes))
}

func (f *Fleet) countLanes(r *Rollout) {
	lanes := map[*pool]*lane{}
	r.tried = slices.ContainsFunc(r.Status.Waves, func(w v1.Wave) bool { return w.Tried })
	for _, s := range r.slots {
		n := s.node
		if s.lane = lanes[n.pool]; s.lane == nil {
			s.lane = &lane{pool: n.pool, wave: r.wave(n.Policy)}
			lanes[n.pool], r.lanes = s.lane, append(r.lanes, s.lane)
		}
		if r.taker == nil && s.TargetPicks && s.remains() && s.Undeliverable == "" && f.absent(n) == "" && f.paused(s) == nil {
			r.taker = n
		}
		if s.isCanary() && s.Applied && n.Down && !n.busy() && !n.admitted() {
			r.fallen = n
		}
		if s.turn() == 0 || n.Joining || r.Status.Finished || !s.Applied && f.absent(n) != "" {
			continue
		}
		if s.lane.add(s); n.holder && !s.Applied {
			r.disrupting = s.lane
		}
	}
	for _, l := range r.lanes {
		if l.inWaves() && (l.unfinished > l.gated || l.unfinished == 0 && l.members != nil) {
			r.canary = l
		}
	}
}

// isCanary reports whether the slot was in a first wave that soaks. It has had the change the longest, and is watched to the end.
func (s *Slot) isCanary() bool {
	return s.turn() == s.Rollout.Status.Round && s.node.Policy.Soak > 0 && !s.node.Joining && !s.Rollout.Status.Finished && !s.Rollout.TargetProven()
}

func (l *lane) add(s *Slot) {
	if s.turn() == l.wave.Turn {
		l.members, l.zone = append(l.members, s), s.node
	}
	if s.Move == Forward || s.remains() {
		if l.unfinished, l.zone = l.unfinished+1, s.node; s.blocked != nil && s.node.planned() {
			l.gated++
		}
	}
}

// room says why a slot may not be given its target now. It is nil if it may.
func (f *Fleet) room(s *Slot) *wait {
	r, l, n := s.Rollout, s.lane, s.node
	if stop := f.stopped(s); stop != nil {
		return stop
	}
	if why := f.absent(n); why != "" {
		return waitf(v1.WaitNode, "waiting for %s", why)
	}
	switch {
	case r.fallen != nil:
		return waitf(v1.WaitUnhealthy, "the canary, %s, is not Ready", r.fallen.Name)
	case s.Undeliverable != "":
		return waitf(v1.WaitNode, "%s cannot be given it: %s", n.Name, s.Undeliverable)
	case n.busy() || n.admitted():
		return waitf(v1.WaitTurn, "%s is in the middle of another change", n.Name)
	case !r.tried && l.inWaves() && r.canary != nil && r.canary != l:
		return waitf(v1.WaitTurn, "%s waits for the canary of %s", n.Name, r.canary.Policy)
	case !r.tried && l.inWaves() && !s.TargetPicks && r.taker != nil:
		return waitf(v1.WaitTurn, "%s comes after %s, which tries the new version", n.Name, r.taker.Name)
	case l.wave.Soaking != nil && l.members != nil && l.Soak > 0:
		return waitf(v1.WaitSoaking, "wave %d of %s soaks until %s", l.wave.Number, l.Policy, clock(l.wave.Soaking.Add(l.Soak)))
	case len(l.members) >= l.size():
		return waitf(v1.WaitTurn, "%s comes after wave %d of %s", n.Name, l.wave.Number, l.Policy)
	case l.zone != nil && l.zone.Zone != n.Zone:
		return waitf(v1.WaitTurn, "%s comes after the zone %q", n.Name, l.zone.Zone)
	case !f.mayChange(n):
		return waitf(v1.WaitTurn, "%s comes after %s, since control-plane nodes go one at a time", n.Name, f.otherChanging(n).Name)
	}
	return nil
}

func (f *Fleet) mayChange(n *Node) bool { return !n.ControlPlane || f.otherChanging(n) == nil }

func (f *Fleet) otherChanging(n *Node) *Node {
	if i := slices.IndexFunc(f.changing, func(o *Node) bool { return o != n }); i >= 0 {
		return f.changing[i]
	}
	return nil
}

// move decides which version of each config a node gets. A node in the middle of a change is left alone.
func (f *Fleet) move(n *Node) {
	if n.busy() {
		return
	}
	for _, s := range n.Slots {
		if n.Joining {
			s.Move = f.forJoining(s)
		} else {
			s.Move = f.retreat(s)
		}
		if s.Move == Back && n.ControlPlane {
			f.changing = append(f.changing, n)
		}
	}
	// What a config took over goes back to the one that gave it up.
	for _, giver := range n.Slots {
		if giver.ProvenPicks && slices.ContainsFunc(n.Slots, func(s *Slot) bool {
			return (s.Move == Back || s.Move == Withdraw && n.Joining) && slices.Contains(giver.Rollout.Takers, s.Rollout)
		}) {
			giver.Move = Back
		}
	}
	if !n.Joining {
		f.advance(n, func(s *Slot) bool { return f.room(s) == nil })
	}
}

// forJoining skips the waves, and so gives only what is proven, unless nothing is or no other node could prove it.
func (f *Fleet) forJoining(s *Slot) Move {
	r := s.Rollout
	stopped := f.stopped(s) != nil
	switch {
	case r.TargetProven(), !stopped && (!s.TargetPicks || !s.ProvenPicks || s.AtTarget || r.Status.Finished):
		return Forward
	case s.ProvenPicks:
		return Back
	case s.TargetPicks:
		return Withdraw
	}
	return Forward
}

// retreat takes back what a node has not applied and no longer should, and what it has applied and should give up.
func (f *Fleet) retreat(s *Slot) Move {
	n, halt := s.node, s.Rollout.Status.Halt
	switch {
	case s.Kept:
	case n.State.Status.Revision == "" && n.State.Status.Phase == v1.PhaseWaiting && !s.AtTarget && (!s.AtProven || !s.ProvenPicks):
		return Withdraw // An agent that waits for a config which was applied by hand learns so that the cluster has it.
	case !s.Applied && !s.AtTarget:
		if !s.AtProven || halt == nil && !s.ProvenPicks {
			return Withdraw
		}
	case !s.Applied:
		if halt != nil && (s.turn() != 0 || !s.AtProven) || s.turn() != 0 && f.absent(n) != "" {
			return Withdraw
		}
	case halt != nil && s.AtTarget && !s.AtProven && f.mayChange(n) && !n.admitted():
		if slices.Contains(halt.Nodes, n.Name) || n.Policy.Spec.OnFailure == v1.OnFailureRevert && f.paused(s) == nil {
			return Back
		}
	}
	return Stay
}

// advance gives a node the changes that may go, apart from those that would drop an item before another takes it over.
func (f *Fleet) advance(n *Node, may func(*Slot) bool) {
	before := map[*Slot]Move{}
	for _, s := range n.Slots {
		if !s.AtTarget && s.Move != Forward && s.Move != Back && may(s) {
			before[s], s.Move = s.Move, Forward
		}
	}
	for settled := false; !settled; {
		settled = true
		for s, move := range before {
			if s.Move == Forward && s.waitsFor() != nil {
				s.Move, settled = move, false
			}
		}
		for _, s := range n.Slots {
			if s.Move == Stay && s.AtTarget && !s.Applied && s.waitsFor() != nil {
				s.Move, settled = Withdraw, false
			}
		}
	}
	for _, s := range n.Slots {
		if _, tried := before[s]; tried && s.Move == Forward {
			f.give(s)
		}
	}
}

// waitsFor returns a slot that takes over an item from this one, and is not on its way.
func (s *Slot) waitsFor() *Slot {
	takers := s.node.After[s]
	if i := slices.IndexFunc(takers, func(taker *Slot) bool { return taker.Move != Forward && (taker.Move != Stay || !taker.AtTarget) }); i >= 0 {
		return takers[i]
	}
	return nil
}

func (f *Fleet) give(s *Slot) {
	l, n := s.lane, s.node
	s.setTurn(l.wave.Turn)
	if l.add(s); l.inWaves() && s.Rollout.canary == nil {
		s.Rollout.canary = l
	}
	// Looking at the pods afresh would excuse those that another config's change, which is soaking, has broken.
	watched := n.Spec.Pods != nil && slices.ContainsFunc(n.Slots, func(other *Slot) bool { return other != s && other.turn() == other.lane.wave.Turn })
	if l.grew, n.Spec.Attempt = true, 0; !watched {
		if n.Spec.Pods = nil; l.Soak > 0 && len(l.members) <= watchedNodes {
			n.Spec.Pods = &v1.PodWatch{Since: stamp(f.Now)}
		}
	}
	if n.ControlPlane {
		f.changing = append(f.changing, n)
	}
}
