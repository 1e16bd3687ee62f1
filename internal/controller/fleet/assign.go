package fleet

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/controller/schedule"
)

// assignment is a NodeState to create or change.
type assignment struct {
	*placement
	spec v1.NodeStateSpec
}

// next returns what the schedule's move leaves a node of a config.
func (h *holding) next() (given *release, keep bool) {
	switch {
	case h.slot == nil || h.slot.Move == schedule.Stay:
		return h.given, h.keep
	case h.slot.Move == schedule.Forward:
		return h.target, false
	case h.slot.Move == schedule.Back:
		return h.proven, false
	}
	return nil, true
}

func (pl *placement) order() (o order) {
	o.claimed, o.releases = pl.claimed, make([]*release, 0, len(pl.holdings))
	for i := range pl.holdings {
		given, keep := pl.holdings[i].next()
		if given != nil {
			o.releases = append(o.releases, given)
		}
		if o.withheld = append(o.withheld, pl.holdings[i].withheld(given, pl.paused)...); keep {
			o.keep = append(o.keep, pl.holdings[i].name)
		}
	}
	return o
}

// assign turns the schedule's decision for a node into its spec, and counts the node for each config.
func (p *planner) assign(w *world, out *plan, pl *placement) {
	st := p.stack(w, pl.order())
	spec, err := st.specFor(w, pl)
	for err != nil && p.holdBackLargest(out, pl, err) {
		st = p.stack(w, pl.order())
		spec, err = st.specFor(w, pl)
	}
	if err == nil {
		out.revisions[st.revision.name] = st.revision
		spec.Release = pl.release
		p.finishSpec(w, pl, &spec)
	} else {
		spec = pl.Spec
	}
	// The spec of a host that is in the middle of a change stays, so that the outcome is about that very spec.
	current := pl.stored != nil && (pl.State.Status.Busy() || equality.Semantic.DeepEqual(spec, pl.stored.Spec))
	if !current && spec.Revision != "" {
		spec.HealthSeconds = int64(pl.Policy.HealthTimeout.Seconds())
		if pl.stored == nil || spec.Since == nil || pl.stored.Status.ObservedGeneration == pl.stored.Generation {
			spec.Since = new(metav1.NewTime(w.now).Rfc3339Copy())
		}
		out.assignments = append(out.assignments, assignment{pl, spec})
	}
	out.count(pl, st, current)
}

// holdBackLargest takes back the move that most likely made a revision too large, so that the others go ahead.
// From the next pass on, the schedule passes over the nodes that are like this one.
func (p *planner) holdBackLargest(out *plan, pl *placement, cause error) bool {
	var largest *holding
	size := func(h *holding) int { return h.target.kept.size + len(h.target.references)*v1.MaxObjectBytes }
	for i := range pl.holdings {
		h := &pl.holdings[i]
		if h.slot != nil && h.slot.Move == schedule.Forward && !h.slot.AtTarget && h.target != nil && (largest == nil || size(h) > size(largest)) {
			largest = h
		}
	}
	if largest == nil {
		for i := range pl.holdings {
			if h := &pl.holdings[i]; !h.applied {
				h.stall("Undeliverable", "node %s keeps what it has: %v", pl.Name, cause)
			}
		}
		return false
	}
	largest.stall("Undeliverable", "node %s keeps what it has: %v", pl.Name, cause)
	p.undeliverable.now[[2]string{pl.State.Spec.Revision, largest.target.key}] = cause.Error()
	out.wake(0)
	largest.slot.Move, pl.Spec.Pods = schedule.Stay, pl.State.Spec.Pods
	pl.Spec.Turns = maps.Clone(pl.Spec.Turns)
	delete(pl.Spec.Turns, largest.name)
	return true
}

// finishSpec drops what is out of date only when the revision changes, so that an idle node is never written to.
func (p *planner) finishSpec(w *world, pl *placement, spec *v1.NodeStateSpec) {
	old := &pl.State.Spec
	if spec.Labels != nil && old.Labels != nil && spec.Revision == old.Revision && pl.paused {
		spec.Labels = old.Labels
	}
	if spec.Revision == old.Revision {
		return
	}
	turns := spec.Turns
	spec.Turns, spec.Due = nil, nil
	for i := range pl.holdings {
		h := &pl.holdings[i]
		if h.slot == nil {
			continue
		}
		if turn := turns[h.name]; turn >= h.rollout.Status.Round {
			put(&spec.Turns, h.name, turn)
		}
		if given, keep := h.next(); given == nil && !keep && (p.removalDue(w, h) || h.slot.Move == schedule.Stay && slices.Contains(old.Due, h.name)) {
			spec.Due = append(spec.Due, h.name)
		}
	}
	spec.Turns = p.turns.Of(spec.Turns)
}

// removalDue reports whether a removal is known to be no rename and no label that flaps. Otherwise each wave would wait again.
func (p *planner) removalDue(w *world, h *holding) bool {
	r := h.rollout
	if h.slot.Move == schedule.Back || r.Undoing() != nil && h.slot.Move == schedule.Forward {
		return true
	}
	edited := h.standing.target == nil || h.proven != nil
	return h.slot.Move == schedule.Forward && edited && w.now.Sub(r.Status.Newest().Time.Time) > p.RemovalDelay
}
