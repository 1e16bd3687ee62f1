package fleet

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/controller/taint"
)

// planner decides what a pass writes. It reads nothing but the world that it is given.
type planner struct {
	Options

	versions memo[string, *version]
	accepted memo[types.UID, *version]
	// digests holds those of the configs of stored revisions, by revision.
	digests memo[string, map[string]bool]
	stacks  memo[string, *stack]
	// unused holds when a revision was first found to be so.
	unused memo[string, time.Time]
}

// plan is what the cluster should hold.
type plan struct {
	configs   []*standing
	revisions map[string]*revision
	// assignments are the NodeStates to create or change.
	assignments []assignment
	// staleStates and staleRevisions are to be deleted.
	staleStates    []*v1.NodeState
	staleRevisions []*v1.NodeRevision
	// upToDate counts the nodes that have applied their spec.
	upToDate int
	// again is when a wait ends, or 0.
	again time.Duration
}

type assignment struct {
	node  *corev1.Node
	state *v1.NodeState // nil for a new one
	spec  v1.NodeStateSpec
}

func (p *planner) plan(w *world) *plan {
	for _, m := range []interface{ nextPass() }{&p.versions, &p.accepted, &p.digests, &p.stacks, &p.unused} {
		m.nextPass()
	}
	out := &plan{revisions: map[string]*revision{}}
	for i := range w.configs {
		s := p.accept(w, &w.configs[i])
		if out.configs = append(out.configs, s); s.inForce != nil {
			out.revisions[s.inForce.stored.name] = s.inForce.stored
		}
	}
	slices.SortFunc(out.configs, func(a, b *standing) int { return cmp.Compare(a.object.Name, b.object.Name) })
	slices.SortFunc(w.nodes, func(a, b corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	p.chooseForJoining(w, out.configs)
	owned := map[string]bool{}
	for i := range w.nodes {
		node, state := &w.nodes[i], w.states[w.nodes[i].Name]
		// One that belongs to an earlier Node of this name says nothing about this one. It goes first.
		if state == nil || len(state.OwnerReferences) == 0 || state.OwnerReferences[0].UID == node.UID {
			owned[node.Name] = true
			p.planNode(w, out, node, state)
		}
	}
	p.planCleanUp(w, out, owned)
	return out
}

// chooseForJoining gives new nodes the last proven version of a config that is failing on the others, so
// that one mistake does not keep every new node behind its startup taint.
func (p *planner) chooseForJoining(w *world, configs []*standing) {
	failing := map[string]bool{}
	for i := range w.nodes {
		if state := w.states[w.nodes[i].Name]; state != nil && !taint.Joining(&w.nodes[i]) {
			for _, name := range state.Status.FailedConfigs {
				failing[name] = true
			}
		}
	}
	for _, s := range configs {
		name, status := s.object.Name, &s.object.Status
		if s.forJoining = s.inForce; failing[name] && s.inForce != nil && status.Proven != s.inForce.stored.name {
			if s.forJoining = nil; w.revisions[status.Proven] != nil {
				s.forJoining = p.versions.get(status.Proven, func() *version { return p.stored(w, name, status.Proven) })
			}
		}
	}
}

func (p *planner) planNode(w *world, out *plan, node *corev1.Node, state *v1.NodeState) {
	var picked []*standing
	var order order
	var release []string
	self, joining := config.Node{Name: node.Name, Labels: node.Labels}, taint.Joining(node)
	for _, s := range out.configs {
		switch {
		case s.inForce == nil, joining && s.forJoining == nil:
			order.keep = append(order.keep, s.object.Name)
		case joining && s.forJoining != s.inForce:
			if s.forJoining.Matches(self) {
				order.versions = append(order.versions, s.forJoining)
			}
		case s.inForce.Matches(self):
			picked, order.versions = append(picked, s), append(order.versions, s.inForce)
		case state != nil && slices.Contains(state.Status.Orphans, s.object.Name):
			release = append(release, s.object.Name)
		}
		if s.refused != nil && s.refused.Matches(self) {
			order.claimed = append(order.claimed, s.claims...)
		}
	}
	st := p.stack(w, order)
	spec, err := st.specFor(w, node, state)
	spec.Release = release
	current := state != nil && equality.Semantic.DeepEqual(spec, state.Spec)
	if err == nil {
		if out.revisions[st.revision.name] = st.revision; !current {
			out.assignments = append(out.assignments, assignment{node, state, spec})
		}
	}
	settled := current && err == nil && state.Status.AppliedGeneration == state.Generation
	if settled {
		out.upToDate++
	}
	for _, s := range picked {
		if conflict, ok := st.conflicts[s.object.Name]; ok {
			s.stall("Conflict", "%s is held as it is on %s and the nodes like it: %s: make them agree, or give one a higher priority",
				conflict.Item.ID(), node.Name, conflict)
		}
		// What another config's change does to the node is not this one's news.
		had := state != nil && len(s.inForce.references) == 0 && p.has(w, state.Status.Revision, s.inForce)
		if s.count(node.Name, state, settled || had, current); err != nil && !had {
			s.stall("Undeliverable", "node %s keeps what it has: %v", node.Name, err)
		}
	}
}

// has reports whether a stored revision holds a version of a config.
func (p *planner) has(w *world, revision string, v *version) bool {
	stored := w.revisions[revision]
	return stored != nil && p.digests.get(revision, func() map[string]bool {
		digests := map[string]bool{}
		for _, assigned := range stored.Spec.Configs {
			digests[digestOf(assigned)] = true
		}
		return digests
	})[v.digest]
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
	for name, stored := range w.revisions {
		if used[name] || out.revisions[name] != nil {
			continue
		}
		// The cache may not show yet that something has begun to use it.
		if left := p.unused.get(name, func() time.Time { return w.now }).Add(p.RemovalDelay).Sub(w.now); left > 0 {
			out.again = min(cmp.Or(out.again, left), left)
		} else {
			out.staleRevisions = append(out.staleRevisions, stored)
		}
	}
}
