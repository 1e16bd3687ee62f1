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
)

// planner decides what a pass writes. It reads nothing but the world that it is given.
type planner struct {
	Options

	versions memo[string, *version]
	accepted memo[types.UID, *version]
	// contents holds the configs of stored revisions, by revision and name.
	contents memo[string, map[string]*version]
	stacks   memo[string, *stack]
	// leaving holds when a node's config was first found to be on its way out, and unused when a revision was.
	leaving memo[[2]string, time.Time]
	unused  memo[string, time.Time]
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

// waited reports whether the removal delay has passed since a time, and if not, asks for a pass then.
func (p *planner) waited(w *world, out *plan, since time.Time) bool {
	left := since.Add(p.RemovalDelay).Sub(w.now)
	if left > 0 {
		out.again = min(cmp.Or(out.again, left), left)
	}
	return left <= 0
}

func (p *planner) plan(w *world) *plan {
	for _, m := range []interface{ nextPass() }{&p.versions, &p.accepted, &p.contents, &p.stacks, &p.leaving, &p.unused} {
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

func (p *planner) planNode(w *world, out *plan, node *corev1.Node, state *v1.NodeState) {
	var picked []*standing
	var versions []*version
	for _, s := range out.configs {
		if s.inForce != nil && s.inForce.Matches(config.Node{Name: node.Name, Labels: node.Labels}) {
			picked, versions = append(picked, s), append(versions, s.inForce)
		}
	}
	leaving, keep := p.carried(w, out, node.Name, state, versions)
	st := p.stack(w, versions, leaving, keep)
	spec, err := st.specFor(w, node, state)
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

// carried returns the configs that stay on a node although they do not pick it: those that are waiting
// to be removed, and the names of invalid ones whose last valid version only the node may have.
func (p *planner) carried(w *world, out *plan, node string, state *v1.NodeState, picked []*version) (leaving []*version, keep []string) {
	var last *v1.NodeRevision
	var had map[string]*version
	if state != nil && w.revisions[state.Spec.Revision] != nil {
		last, had = w.revisions[state.Spec.Revision], p.contentsOf(w, state.Spec.Revision)
	}
	for _, s := range out.configs {
		if name := s.object.Name; s.inForce == nil && (last == nil || had[name] != nil || slices.Contains(last.Spec.Keep, name)) {
			keep = append(keep, name)
		}
	}
	if last == nil || last.Spec.Epoch != w.epoch {
		return nil, keep // Across epochs the node itself keeps what is missing.
	}
	for _, c := range last.Spec.Configs {
		if had[c.Name] == nil || slices.Contains(keep, c.Name) || slices.ContainsFunc(picked, func(v *version) bool { return v.Name == c.Name }) {
			continue
		}
		if !p.waited(w, out, p.leaving.get([2]string{node, c.Name}, func() time.Time { return w.now })) {
			leaving = append(leaving, had[c.Name])
		}
	}
	return leaving, keep
}

// contentsOf compiles the configs of a stored revision, as they would be if they were leaving.
func (p *planner) contentsOf(w *world, name string) map[string]*version {
	stored := w.revisions[name]
	if stored == nil {
		return nil
	}
	return p.contents.get(name, func() map[string]*version {
		versions := map[string]*version{}
		if actual, _ := stored.Spec.Name(); actual != name {
			return nil // It was edited, and must not be passed on.
		}
		for _, assigned := range stored.Spec.Configs {
			assigned.Leaving = true
			if c, err := config.CompileAssigned(assigned, p.Kinds); err == nil {
				versions[c.Name] = newVersion(c, nil)
			}
		}
		return versions
	})
}

func (p *planner) has(w *world, revision string, v *version) bool {
	other := p.contentsOf(w, revision)[v.Name]
	return other != nil && other.digest == v.digest
}

func (p *planner) planCleanUp(w *world, out *plan, owned map[string]bool) {
	used := map[string]bool{}
	for name, state := range w.states {
		if used[state.Spec.Revision], used[state.Status.Revision] = true, true; !owned[name] {
			out.staleStates = append(out.staleStates, state)
		}
	}
	for _, object := range w.configs {
		used[object.Status.Accepted] = true
	}
	for name, stored := range w.revisions {
		if !used[name] && out.revisions[name] == nil && p.waited(w, out, p.unused.get(name, func() time.Time { return w.now })) {
			out.staleRevisions = append(out.staleRevisions, stored)
		}
	}
}
