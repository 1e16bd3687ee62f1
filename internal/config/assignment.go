package config

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "keelson.dev/keelson/api/v1"
)

// AssignmentID is the id of the stored document that says that a cluster manages the host.
const AssignmentID = "Assignment"

// Assignment is a cluster's revision as one host applied it. Only the host knows for sure what it has, so
// it is the host that keeps whatever an accident in the cluster would take away.
type Assignment struct {
	Revision string           `json:"revision"`
	Epoch    string           `json:"epoch"`
	Configs  []AssignedConfig `json:"configs,omitempty"`
	Holds    []Hold           `json:"holds,omitempty"`
	// Former holds the configs that held items come from, as they were.
	Former []v1.RevisionConfig `json:"former,omitempty"`
}

// AssignedConfig is one config of an assignment.
type AssignedConfig struct {
	v1.RevisionConfig
	// Orphan marks one that went with its CRD, and not by an order.
	Orphan bool `json:"orphan,omitempty"`
}

// Hold keeps an item as it was last applied.
type Hold struct {
	Kind   string `json:"kind"`
	Key    string `json:"key"`
	Part   string `json:"part,omitempty"`
	Config string `json:"config"`
	Reason string `json:"reason"`
	// From is an index of Former, and -1 for an item that was not managed.
	From int `json:"from"`
}

// Assigned returns a config as it goes to a node that it has picked: without its selectors, so that
// nodes share a revision however they came by it.
func (c *Config) Assigned() v1.RevisionConfig {
	spec := *c.Spec
	spec.NodeSelector, spec.NodeNames = nil, nil
	return v1.RevisionConfig{Name: c.Name, Scope: string(c.Rank.Scope), Leaving: c.Rank.Leaving, Spec: spec}
}

// CompileAssigned is Compile for a config of a revision.
func CompileAssigned(assigned v1.RevisionConfig, kinds []Kind) (*Config, error) {
	config, findings := Compile(assigned.Name, &assigned.Spec, kinds)
	config.Rank.Scope, config.Rank.Leaving = Scope(assigned.Scope), assigned.Leaving
	return config, findings.Err()
}

// Assignment returns what a cluster has told the host, or nil.
func (s *Set) Assignment() *Assignment { return s.assignment }

func (s *Set) assign(a *Assignment) (err error) {
	s.assignment, s.former = a, make([]*Config, len(a.Former))
	for _, assigned := range a.Configs {
		if s.Configs[assigned.Name], err = CompileAssigned(assigned.RevisionConfig, s.kinds); err != nil {
			return err
		}
	}
	for i := 0; i < len(a.Former) && err == nil; i++ {
		s.former[i], err = CompileAssigned(a.Former[i], s.kinds)
	}
	return err
}

// held returns the item that stands in each held slot, which is nil where none does.
func (s *Set) held() map[slot]*Item {
	if s.assignment == nil {
		return nil
	}
	items := map[slot]*Item{}
	for _, hold := range s.assignment.Holds {
		at := slot{hold.Kind, hold.Key, hold.Part}
		if items[at] = nil; hold.From >= 0 {
			former := s.former[hold.From].Items
			items[at] = former[slices.IndexFunc(former, func(item *Item) bool { return item.slot() == at })]
		}
	}
	return items
}

// Succeed returns the set that follows this one, which is what a host has, when it is given a revision.
// Secrets are by name and key.
func (s *Set) Succeed(name string, revision *v1.NodeRevisionSpec, secrets map[string]map[string][]byte) (*Set, error) {
	a := &Assignment{Revision: name, Epoch: revision.Epoch}
	for _, config := range revision.Configs {
		a.Configs = append(a.Configs, AssignedConfig{RevisionConfig: config})
	}
	if s.assignment != nil {
		a.carryOver(s.assignment, revision.Keep)
	}
	next := NewSet(s.kinds)
	if err := next.assign(a); err != nil {
		return nil, err
	}
	// A value that is not delivered any more stays what it was.
	next.addData("", s.Data)
	for name, encoded := range revision.ConfigMaps {
		values := map[string][]byte{}
		for key, text := range encoded {
			values[key], _ = base64.StdEncoding.DecodeString(text) // The revision's name vouches for it.
		}
		next.addData(KindConfigMap+"/", map[string]map[string][]byte{name: values})
	}
	next.addData(KindSecret+"/", secrets)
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

func (a *Assignment) carryOver(last *Assignment, keep []string) {
	for _, old := range last.Configs {
		switch {
		case slices.ContainsFunc(a.Configs, func(c AssignedConfig) bool { return c.Name == old.Name }):
		case slices.Contains(keep, old.Name):
			a.Configs = append(a.Configs, old)
		case old.Orphan || last.Epoch != a.Epoch:
			old.Orphan, old.Leaving = true, true
			a.Configs = append(a.Configs, old)
		}
	}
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
				h.From, s.former, a.Former = len(s.former), append(s.former, old.Config), append(a.Former, old.Config.Assigned())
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

// Local returns an assigned set as configs that the host keeps by itself, at the same ranks.
func (s *Set) Local(node string) *Set {
	local := NewSet(s.kinds)
	local.Data = s.Data
	for name, config := range s.Configs {
		own, spec := *config, *config.Spec
		switch own.Spec = &spec; config.Rank.Scope {
		case ScopeHost:
			spec.NodeNames = []string{node}
		case ScopeLabel:
			spec.NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/os": "linux"}}
		default:
		}
		local.Configs[name] = &own
	}
	return local
}
