package yamlfile

import (
	"slices"

	"go.yaml.in/yaml/v4"
)

// Deref returns the node that an alias names, or the node itself.
func Deref(n *Node) *Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// IsNull reports whether a node is missing or holds nothing.
func IsNull(n *Node) bool {
	n = Deref(n)
	return n == nil || n.Kind == yaml.ScalarNode && TypeOf(n) == Null
}

// Pair is one entry of a mapping, with aliases resolved.
type Pair struct{ Key, Value *Node }

// Pairs lists a mapping's entries, those merged in with << included, and reports repeated keys.
func (f *File) Pairs(n *Node) []Pair {
	n = Deref(n)
	if IsNull(n) {
		return nil
	}
	if n.Kind != yaml.MappingNode {
		f.Errorf(n, "want a mapping (key: value), found %s", describe(n))
		return nil
	}
	set := pairSet{pairs: make([]Pair, 0, len(n.Content)/2)}
	var merges []Pair
	for i := 0; i+1 < len(n.Content); i += 2 {
		p := Pair{Deref(n.Content[i]), Deref(n.Content[i+1])}
		switch {
		case p.Key.Kind != yaml.ScalarNode:
			f.Errorf(p.Key, "a key must be text, found %s", describe(p.Key)).Hintf("put text that holds {{ }} in quotes")
		case isMerge(p.Key):
			merges = append(merges, p)
		default:
			if first := set.add(p); first >= 0 {
				f.Errorf(p.Key, "%q is given twice; the first is on line %d", p.Key.Value, set.pairs[first].Key.Line).
					Hintf("keep one of them; separate documents with a line of ---")
			}
		}
	}
	for _, merge := range merges {
		f.merge(&set, merge)
	}
	return set.pairs
}

func (f *File) merge(set *pairSet, merge Pair) {
	sources := []*Node{merge.Value}
	if merge.Value.Kind == yaml.SequenceNode {
		sources = merge.Value.Content
	}
	own := len(set.pairs)
	for _, source := range sources {
		for _, p := range f.Pairs(source) {
			// The specification lets a mapping's own key win; kubectl lets whichever comes last.
			if first := set.add(p); first >= 0 && first < own && precedes(set.pairs[first].Key, merge.Key) {
				f.Errorf(set.pairs[first].Key, "%q is also set by the << after it, and programs disagree on which wins", p.Key.Value).
					Hintf("put << first")
			}
		}
	}
}

func precedes(a, b *Node) bool { return a.Line < b.Line || a.Line == b.Line && a.Column < b.Column }

func isMerge(key *Node) bool { return key.Value == "<<" && key.Style == 0 }

// pairSet keeps pairs in order, and indexes them only once a search would cost more.
type pairSet struct {
	pairs []Pair
	index map[string]int
}

// add keeps p and returns -1, unless its key is taken: then it returns the place of the pair that was first.
func (s *pairSet) add(p Pair) int {
	const searchable = 16
	if len(s.pairs) == searchable && s.index == nil {
		s.index = map[string]int{}
		for i, old := range s.pairs {
			s.index[old.Key.Value] = i
		}
	}
	if s.index == nil {
		if first := slices.IndexFunc(s.pairs, func(old Pair) bool { return old.Key.Value == p.Key.Value }); first >= 0 {
			return first
		}
	} else if first, taken := s.index[p.Key.Value]; taken {
		return first
	} else {
		s.index[p.Key.Value] = len(s.pairs)
	}
	s.pairs = append(s.pairs, p)
	return -1
}

// Elements lists a sequence's entries.
func (f *File) Elements(n *Node) []*Node {
	n = Deref(n)
	if IsNull(n) {
		return nil
	}
	if n.Kind != yaml.SequenceNode {
		f.Errorf(n, "want a list, found %s", describe(n)).Hintf("start each entry with a dash, or write [a, b]")
		return nil
	}
	return n.Content
}

// Get returns the value of a key, or nil. It reports nothing.
func Get(n *Node, key string) *Node {
	for _, p := range new(File).Pairs(n) {
		if p.Key.Value == key {
			return p.Value
		}
	}
	return nil
}

// Text returns a scalar as it was typed, and "" for anything else.
func Text(n *Node) string {
	if n = Deref(n); IsNull(n) || n.Kind != yaml.ScalarNode {
		return ""
	}
	return n.Value
}

func describe(n *Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	default:
		return string(TypeOf(n))
	}
}
