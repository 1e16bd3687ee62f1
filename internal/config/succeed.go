package config

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "keelson.dev/keelson/api/v1"
)

// Delivery is what a cluster sends a host.
type Delivery struct {
	Name     string
	Revision *v1.NodeRevisionSpec
	Labels   map[string]string
	// Secrets are by name and key.
	Secrets map[string]map[string][]byte
	// Release names orphans that are to be removed like any other config.
	Release []string
	Now     time.Time
}

// Succeed returns the set that follows this one, which is what a host has, after a delivery.
func (s *Set) Succeed(d Delivery) (*Set, error) {
	a := &Assignment{Revision: d.Name, Epoch: d.Revision.Epoch}
	for _, config := range d.Revision.Configs {
		a.Configs = append(a.Configs, AssignedConfig{RevisionConfig: config})
	}
	if s.assignment != nil {
		a.Configs = append(a.Configs, s.carried(d)...)
	}
	next := NewSet(s.kinds)
	if err := next.assign(a); err != nil {
		return nil, err
	}
	for _, delivered := range d.Revision.Configs {
		if config := next.Configs[delivered.Name]; config.UsesLabels() {
			config.assigned.Labels = d.Labels
		}
	}
	// A value that is not delivered any more stays what it was.
	next.addData("", s.Data)
	for name, encoded := range d.Revision.ConfigMaps {
		values := map[string][]byte{}
		for key, text := range encoded {
			values[key], _ = base64.StdEncoding.DecodeString(text) // The revision's name vouches for it.
		}
		next.addData(KindConfigMap+"/", map[string]map[string][]byte{name: values})
	}
	next.addData(KindSecret+"/", d.Secrets)
	next.holdUnsettled(s)
	return next, nil
}

func (s *Set) addData(prefix string, data map[string]map[string][]byte) {
	for name, values := range data {
		if s.Data[prefix+name] == nil {
			s.Data[prefix+name] = map[string][]byte{}
		}
		maps.Copy(s.Data[prefix+name], values)
	}
}

// carried returns the configs that stay on the host although they are not delivered.
func (s *Set) carried(d Delivery) (configs []AssignedConfig) {
	claimed := map[string]bool{}
	for _, id := range d.Revision.Claimed {
		claimed[id] = true
	}
	for _, old := range s.assignment.Configs {
		switch {
		case slices.ContainsFunc(d.Revision.Configs, func(c v1.RevisionConfig) bool { return c.Name == old.Name }):
			continue
		case slices.Contains(d.Revision.Keep, old.Name):
			old.RemoveAt, old.Claimed = time.Time{}, false
		case (old.Orphan || s.assignment.Epoch != d.Revision.Epoch) && !slices.Contains(d.Release, old.Name):
			old.RemoveAt, old.Claimed, old.Orphan = time.Time{}, false, true
		default:
			// The wait starts again when a claim ends, since the claimant may only be being made anew.
			wasClaimed := old.Claimed
			old.Orphan, old.Claimed = false, slices.ContainsFunc(s.Configs[old.Name].Items, func(item *Item) bool { return claimed[item.ID()] })
			if old.RemoveAt.IsZero() || wasClaimed && !old.Claimed {
				old.RemoveAt = d.Now.Add(time.Duration(d.Revision.RemovalSeconds) * time.Second).UTC()
			}
			if !old.Claimed && !d.Now.Before(old.RemoveAt) {
				continue
			}
		}
		configs = append(configs, old)
	}
	return configs
}

// NextRemoval returns the config that is the next to be removed, or nil.
func (a *Assignment) NextRemoval() (next *AssignedConfig) {
	for i, c := range a.Configs {
		if !c.RemoveAt.IsZero() && (next == nil || next.Claimed || !c.Claimed && c.RemoveAt.Before(next.RemoveAt)) {
			next = &a.Configs[i]
		}
	}
	return next
}

// holdUnsettled holds the items that are in conflict or lack a value, as they are in the last set.
func (s *Set) holdUnsettled(last *Set) {
	now, a, applied, done := s.Stack(), s.assignment, last.Stack().bySlot(), map[slot]bool{}
	hold := func(item *Item, reason string) {
		if done[item.slot()] {
			return
		}
		done[item.slot()] = true
		h := Hold{Kind: item.Kind, Key: item.Key, Part: item.Part, Config: item.Config.Name, Reason: reason, From: -1}
		if old := applied[item.slot()]; old != nil {
			if h.From = slices.Index(s.former, old.Config); h.From < 0 {
				h.From, s.former, a.Former = len(s.former), append(s.former, old.Config), append(a.Former, *cmp.Or(old.Config.assigned, &AssignedConfig{RevisionConfig: old.Config.Assigned()}))
			}
		}
		a.Holds = append(a.Holds, h)
	}
	for _, conflict := range now.Conflicts {
		hold(conflict.Item, conflict.String())
	}
	for _, kind := range s.kinds {
		for _, item := range now.Items[kind.Name()] {
			if missing := s.Missing(item); missing != "" {
				hold(item, missing)
			}
		}
	}
}

func (d *Desired) bySlot() map[slot]*Item {
	items := map[slot]*Item{}
	for _, kind := range d.Items {
		for _, item := range kind {
			items[item.slot()] = item
		}
	}
	return items
}

// Missing says which value an item needs that the set lacks, and is empty if there is none.
func (s *Set) Missing(item *Item) string {
	for _, ref := range item.References {
		if _, ok := s.Data[ref.ID()][ref.Key]; !ok {
			return fmt.Sprintf("there is no %s %s with the key %q", ref.Kind, ref.Name, ref.Key)
		}
	}
	return ""
}
