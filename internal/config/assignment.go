package config

import (
	"slices"
	"time"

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
	Former []AssignedConfig `json:"former,omitempty"`
	// Deferred names the configs of the revision that were left as they were.
	Deferred []string `json:"-"`
}

// AssignedConfig is one config of an assignment.
type AssignedConfig struct {
	v1.RevisionConfig
	// Labels are the node's as they were when the config was last delivered, if it reads them.
	Labels map[string]string `json:"labels,omitempty"`
	// RemoveAt is set on a config that is no longer delivered. Until then it loses to others of its rank.
	RemoveAt time.Time `json:"removeAt,omitzero"`
	// Claimed says that it stays past that time, for an invalid config that has some of its items.
	Claimed bool `json:"claimed,omitempty"`
	// Orphan marks one that went with its CRD, and not by an order. It stays.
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
	return v1.RevisionConfig{Name: c.Name, Scope: string(c.Rank.Scope), Spec: &spec}
}

func (a *AssignedConfig) compile(kinds []Kind) (*Config, error) {
	config, findings := Compile(a.Name, a.Spec, kinds)
	config.Rank.Scope, config.Rank.Leaving, config.assigned = Scope(a.Scope), a.Orphan || !a.RemoveAt.IsZero(), a
	return config, findings.Err()
}

// UsesLabels reports whether any of the config's items reads the node's labels.
func (c *Config) UsesLabels() bool {
	return slices.ContainsFunc(c.Items, func(item *Item) bool { return item.UsesLabels })
}

// Assignment returns what a cluster has told the host, or nil.
func (s *Set) Assignment() *Assignment { return s.assignment }

func (s *Set) assign(a *Assignment) (err error) {
	s.assignment, s.former = a, make([]*Config, len(a.Former))
	for i := range a.Configs {
		if s.Configs[a.Configs[i].Name], err = a.Configs[i].compile(s.kinds); err != nil {
			return err
		}
	}
	for i := 0; i < len(a.Former) && err == nil; i++ {
		s.former[i], err = a.Former[i].compile(s.kinds)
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
