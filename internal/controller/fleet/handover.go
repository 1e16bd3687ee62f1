package fleet

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"keelson.dev/keelson/internal/config"
)

func (p *planner) handsOver(giverWas, giver, takerWas, taker *release) bool {
	return p.handovers.get([4]*release{giverWas, giver, takerWas, taker}, func() bool {
		return config.HandsOver(giverWas.configIfAny(), giver.configIfAny(), takerWas.configIfAny(), taker.configIfAny())
	})
}

// linkRollouts finds, for each change that is under way, those that take over items from it.
func (p *planner) linkRollouts(w *world, configs []*standing) {
	for _, giver := range configs {
		if giver.rollout == nil || giver.proven == giver.target || !p.handsOver(giver.proven, giver.target, nil, giver.proven) {
			continue
		}
		for _, taker := range configs {
			if taker != giver && taker.rollout != nil && p.handsOver(giver.proven, giver.target, taker.proven, taker.target) && meet(w, giver.proven, taker.target) {
				giver.rollout.Takers = append(giver.rollout.Takers, taker.rollout)
			}
		}
	}
}

func meet(w *world, a, b *release) bool {
	return slices.ContainsFunc(w.nodes, func(node corev1.Node) bool {
		self := config.Node{Name: node.Name, Labels: node.Labels}
		return a.Matches(self) && b.Matches(self)
	})
}

// linkValues makes the configs on a node that share a value get its new version together, since a host has
// only one. Where another is not going to, the change waits, and says for which.
func (p *planner) linkValues(pl *placement) {
	for i := range pl.holdings {
		h := &pl.holdings[i]
		if h.slot == nil || h.slot.AtTarget && h.applied || h.target == nil || h.target != h.newest || len(h.target.references) == 0 {
			continue
		}
		for j := range pl.holdings {
			other := &pl.holdings[j]
			has := other.given
			if has == nil && other.keep {
				has = other.proven
			}
			switch value := p.disagreement(has, h.target); {
			case j == i || value == "":
			case other.slot != nil && p.disagreement(other.target, h.target) == "":
				put(&pl.After, h.slot, append(pl.After[h.slot], other.slot))
			default:
				h.slot.Undeliverable = cmp.Or(h.slot.Undeliverable, fmt.Sprintf("config %s there stays at an older value of %s", other.name, value))
			}
		}
	}
}

// disagreement names a value that two releases both use, and that is not the same for them.
func (p *planner) disagreement(a, b *release) string {
	if a == nil || len(a.references) == 0 {
		return ""
	}
	return p.disagreements.get([2]*release{a, b}, func() string {
		for _, ref := range a.References() {
			if ref.Kind == config.KindSecret && differs(a.secrets, b.secrets, ref.Name+"/"+ref.Key) ||
				ref.Kind == config.KindConfigMap && differs(a.configMaps[ref.Name], b.configMaps[ref.Name], ref.Key) {
				return valueID(ref.Kind, ref.Name, ref.Key)
			}
		}
		return ""
	})
}

// linkHandovers finds the changes on a node that move an item from one config to another, as a rename does.
func (p *planner) linkHandovers(pl *placement) {
	open := func(h *holding) bool { return h.slot != nil && (!h.slot.AtTarget || !h.applied) }
	before := func(h *holding) *release {
		if h.slot.AtTarget || h.given == nil {
			return h.proven
		}
		return h.given
	}
	for i := range pl.holdings {
		giver := &pl.holdings[i]
		if !open(giver) || !p.handsOver(before(giver), giver.target, nil, before(giver)) {
			continue
		}
		for j := range pl.holdings {
			if taker := &pl.holdings[j]; j != i && open(taker) && p.handsOver(before(giver), giver.target, before(taker), taker.target) {
				put(&pl.After, giver.slot, append(pl.After[giver.slot], taker.slot))
			}
		}
	}
}
