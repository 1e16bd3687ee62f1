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
	Items map[string][]*Item

	unmanaged map[slot]*Item
}

// Layer stacks the configs that match a node. Each conflict is an error in the findings.
func (s *Set) Layer(node Node) (*Desired, finding.List) {
	d := &Desired{Node: node, Items: map[string][]*Item{}, unmanaged: map[slot]*Item{}}
	total := 0
	for config := range maps.Values(s.Configs) {
		if config.Matches(node) {
			d.Configs = append(d.Configs, config)
			total += len(config.Items)
		}
	}
	slices.SortFunc(d.Configs, func(a, b *Config) int { return cmp.Or(b.Rank.Compare(a.Rank), cmp.Compare(a.Name, b.Name)) })
	for _, config := range slices.Backward(d.Configs) {
		for _, item := range config.Unmanaged {
			d.unmanaged[item.slot()] = item
		}
	}

	var findings finding.List
	winners := make(map[slot]*Item, total)
	for _, config := range d.Configs {
		for _, item := range config.Items {
			winner := winners[item.slot()]
			if winner == nil {
				winner = d.dropping(item, item.Key)
			}
			switch {
			case winner == nil:
				won := *item
				winners[item.slot()] = &won
				d.Items[item.Kind] = append(d.Items[item.Kind], &won)
			case winner.Config.Rank != config.Rank:
			case reflect.DeepEqual(winner.Spec, item.Spec):
				winner.absorb(item)
			default:
				findings.Errorf(item.Position(), "%s: conflict: %s and %s have equal rank and disagree", item.ID(), winner.Origin(), item.Origin()).
					Hintf("make them agree, or give one a higher priority")
			}
		}
	}
	return d, findings
}

// Excludes reports whether a key that the item's glob matches is listed as unmanaged.
func (d *Desired) Excludes(item *Item, key string) bool { return d.dropping(item, key) != nil }

func (d *Desired) dropping(item *Item, key string) *Item {
	if drop := d.unmanaged[slot{kind: item.Kind, key: key}]; drop != nil && drop.Config.Rank.Compare(item.Config.Rank) >= 0 {
		return drop
	}
	return nil
}

// Exclusions lists, in order, the keys that are unmanaged as far as an item is concerned.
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
