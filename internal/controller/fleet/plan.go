package fleet

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/controller/schedule"
)

// planner decides what a pass writes. It reads nothing but the world that it is given.
type planner struct {
	Options

	versions      memo[string, *version]
	accepted      memo[types.UID, *version]
	releases      memo[string, *release]
	contents      memo[string, *contents]
	handovers     memo[[4]*release, bool]
	disagreements memo[[2]*release, string]
	stacks        memo[string, *stack]
	policies      memo[string, *compiledPolicy]
	sightings     memo[string, sighting]
	seenPolicies  memo[string, seenPolicy]
	// undeliverable says why a release cannot be added to a revision.
	undeliverable memo[[2]string, string]
	// unused holds when a revision was first found to be so.
	unused memo[string, time.Time]
	// key is scratch space.
	key   []byte
	turns schedule.SharedTurns
}

// plan is what the cluster should hold.
type plan struct {
	configs   []*standing
	policies  *policies
	fleet     schedule.Fleet
	nodes     []*placement
	revisions map[string]*revision

	assignments []assignment
	// The stale objects are to be deleted.
	staleStates    []*v1.NodeState
	staleRollouts  []*v1.NodeRollout
	staleRevisions []*v1.NodeRevision
	// upToDate counts the nodes that have every change.
	upToDate int
	// again is when a wait ends, or 0.
	again time.Duration
}

func (p *planner) plan(w *world) *plan {
	for _, m := range []interface{ nextPass() }{&p.versions, &p.accepted, &p.releases, &p.contents, &p.handovers, &p.disagreements, &p.stacks, &p.policies, &p.seenPolicies, &p.sightings, &p.undeliverable, &p.unused} {
		m.nextPass()
	}
	out := &plan{revisions: map[string]*revision{}}
	out.policies = p.policiesOf(w, out)
	out.configs = p.standings(w, out)
	out.fleet = schedule.Fleet{Now: w.now, Leading: w.leading, Pause: out.policies.pause, RemovalDelay: p.RemovalDelay}
	for _, s := range out.configs {
		if s.inForce != nil {
			out.revisions[s.inForce.stored.name] = s.inForce.stored
		}
		if s.newest != nil {
			out.revisions[s.newest.kept.name] = s.newest.kept
		}
		if s.rollout != nil {
			out.fleet.Rollouts = append(out.fleet.Rollouts, s.rollout)
		}
	}
	p.linkRollouts(w, out.configs)
	owned := map[string]bool{}
	for i := range w.nodes {
		node, state := &w.nodes[i], w.states[w.nodes[i].Name]
		// One that belongs to an earlier Node of this name says nothing about this one. It goes first.
		if state == nil || len(state.OwnerReferences) == 0 || state.OwnerReferences[0].UID == node.UID {
			pl := p.place(w, out, node, state)
			owned[node.Name], out.nodes, out.fleet.Nodes = true, append(out.nodes, pl), append(out.fleet.Nodes, &pl.Node)
		}
	}
	if out.fleet.Decide(); !out.fleet.Again.IsZero() {
		out.wake(out.fleet.Again.Sub(w.now))
	}
	for _, pl := range out.nodes {
		p.assign(w, out, pl)
	}
	p.planCleanUp(w, out, owned)
	return out
}

func (p *plan) wake(after time.Duration) {
	after = max(after, time.Millisecond)
	p.again = min(cmp.Or(p.again, after), after)
}

// over reports whether a config is deleted, and off every node.
func (s *standing) over() bool {
	return s.object == nil && !s.carried && s.rollout != nil && s.rollout.Status.Finished && s.rollout.Undoing() == nil
}

func (p *planner) planCleanUp(w *world, out *plan, owned map[string]bool) {
	used := map[string]bool{}
	for name, state := range w.states {
		if used[state.Spec.Revision], used[state.Status.Revision] = true, true; !owned[name] {
			out.staleStates = append(out.staleStates, state)
		}
	}
	for _, object := range w.configs {
		used[object.Status.Accepted], used[object.Status.Proven] = true, true
	}
	for _, stored := range w.rollouts {
		for _, v := range stored.Status.History {
			used[v.Revision] = true
		}
	}
	for _, s := range out.configs {
		if s.over() && s.storedRollout != nil {
			out.staleRollouts = append(out.staleRollouts, s.storedRollout)
		}
	}
	for name, stored := range w.revisions {
		if used[name] || out.revisions[name] != nil {
			continue
		}
		// The cache may not show yet that something has begun to use it.
		if left := p.unused.get(name, func() time.Time { return w.now }).Add(p.RemovalDelay).Sub(w.now); left > 0 {
			out.wake(left)
		} else {
			out.staleRevisions = append(out.staleRevisions, stored)
		}
	}
}
