package config

import (
	"cmp"
	"maps"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"keelson.dev/keelson/internal/finding"
	"keelson.dev/keelson/internal/glob"
)

// Node is who a host is.
type Node struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
}

// NewNode returns a host with the labels that kubelet would give it, and more. With no name, it has
// this machine's.
func NewNode(name string, more map[string]string) Node {
	if name == "" {
		name, _ = os.Hostname() // An empty name matches no override.
		name = strings.ToLower(name)
	}
	node := Node{name, map[string]string{"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": runtime.GOARCH}}
	maps.Copy(node.Labels, more)
	return node
}

// Matches reports whether the config is for a node.
func (c *Config) Matches(node Node) bool {
	named := len(c.Spec.NodeNames) == 0 || slices.Contains(c.Spec.NodeNames, node.Name)
	return named && c.selector.Matches(labels.Set(node.Labels))
}

// Desired is what one node should have.
type Desired struct {
	Node Node
	// Configs are those that match the node, the strongest first.
	Configs []*Config
	// Items holds the winners by kind. They are copies, which a Resolver may complete.
	Items     map[string][]*Item
	Conflicts []Conflict
	// Assignment is set on a node that a cluster manages.
	Assignment *Assignment

	unmanaged      map[slot]*Item
	unmanagedGlobs []*Item
}

// Layer stacks the configs that match a node. Each conflict is an error in the findings.
func (s *Set) Layer(node Node) (*Desired, finding.List) {
	d := s.stack(func(c *Config) bool { return c.Matches(node) })
	d.Node = node
	var findings finding.List
	for _, conflict := range d.Conflicts {
		findings.Errorf(conflict.Item.Position(), "%s: %s", conflict.Item.ID(), conflict).Hintf("make them agree, or give one a higher priority")
	}
	return d, findings
}

// Stack is Layer for a set whose configs are all known to match.
func (s *Set) Stack() *Desired { return s.stack(func(*Config) bool { return true }) }

func (s *Set) stack(matches func(*Config) bool) *Desired {
	d := &Desired{Assignment: s.assignment, Items: map[string][]*Item{}, unmanaged: map[slot]*Item{}}
	total := 0
	for config := range maps.Values(s.Configs) {
		if matches(config) {
			d.Configs = append(d.Configs, config)
			total += len(config.Items)
		}
	}
	slices.SortFunc(d.Configs, func(a, b *Config) int { return cmp.Or(b.Rank.Compare(a.Rank), cmp.Compare(a.Name, b.Name)) })
	for _, config := range slices.Backward(d.Configs) {
		for _, item := range config.Unmanaged {
			if d.unmanaged[item.slot()] = item; glob.Has(item.Key) {
				d.unmanagedGlobs = append(d.unmanagedGlobs, item)
			}
		}
	}
	d.pickWinners(s.held(), total)
	return d
}

// Conflict is two configs of equal rank that disagree on an item.
type Conflict struct{ Item, Other *Item }

func (c Conflict) String() string {
	return "conflict: " + c.Other.Origin() + " and " + c.Item.Origin() + " have equal rank and disagree"
}

func (d *Desired) pickWinners(held map[slot]*Item, total int) {
	winners := make(map[slot]*Item, total)
	win := func(item *Item) {
		won := *item
		winners[item.slot()], d.Items[item.Kind] = &won, append(d.Items[item.Kind], &won)
	}
	for _, config := range d.Configs {
		for _, item := range config.Items {
			winner := winners[item.slot()]
			if former, isHeld := held[item.slot()]; isHeld {
				if former != nil && winner == nil {
					win(former)
				}
				continue
			}
			switch winner = cmp.Or(winner, d.dropping(item, item.Key)); {
			case winner == nil:
				win(item)
			case winner.Config.Rank != config.Rank:
			case reflect.DeepEqual(winner.Spec, item.Spec):
				winner.absorb(item)
			default:
				d.Conflicts = append(d.Conflicts, Conflict{item, winner})
			}
		}
	}
}

// Excludes reports whether a key that the item's glob matches is listed as unmanaged.
func (d *Desired) Excludes(item *Item, key string) bool { return d.dropping(item, key) != nil }

// dropping returns the entry of unmanaged that takes a key away from an item, or nil.
func (d *Desired) dropping(item *Item, key string) *Item {
	if drop := d.unmanaged[slot{kind: item.Kind, key: key}]; drop != nil && drop.Config.Rank.Compare(item.Config.Rank) >= 0 {
		return drop
	}
	for _, drop := range d.unmanagedGlobs {
		// Between equals an exact key beats a glob, here as elsewhere.
		order := drop.Config.Rank.Compare(item.Config.Rank)
		if drop.Kind == item.Kind && (order > 0 || order == 0 && key != item.Key) && drop.fits(drop.Key, key) {
			return drop
		}
	}
	return nil
}

// Exclusions lists, in order, the keys and globs that are unmanaged as far as an item is concerned.
func (d *Desired) Exclusions(item *Item) []string {
	var keys []string
	for s := range d.unmanaged {
		if s.kind == item.Kind && d.Excludes(item, s.key) {
			keys = append(keys, s.key)
		}
	}
	slices.Sort(keys)
	return keys
}
