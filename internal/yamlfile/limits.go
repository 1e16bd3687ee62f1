package yamlfile

import (
	"fmt"

	"go.yaml.in/yaml/v4"
)

type size struct{ values, bytes, depth int }

// meter measures documents as if their aliases were expanded, without expanding them.
type meter struct {
	total   size
	anchors map[*Node]size
}

// add counts a node, and returns the node at which a limit is broken.
func (m *meter) add(n *Node, depth int) (at *Node, problem string) {
	before := m.total
	own := size{values: 1, bytes: len(n.Value)}
	if n.Kind == yaml.AliasNode {
		var finished bool
		if own, finished = m.anchors[n.Alias]; !finished {
			return n, fmt.Sprintf("the alias *%s is inside the value that it names", n.Value)
		}
	}
	m.total = size{before.values + own.values, before.bytes + own.bytes, depth + own.depth}
	switch {
	case m.total.values > MaxValues:
		return n, fmt.Sprintf("over the limit of %d values, with aliases expanded", MaxValues)
	case m.total.bytes > MaxExpandedBytes:
		return n, fmt.Sprintf("over the limit of %d MiB, with aliases expanded", MaxExpandedBytes>>20)
	case m.total.depth > MaxDepth:
		return n, fmt.Sprintf("over the limit of %d levels of nesting, with aliases expanded", MaxDepth)
	}
	for _, child := range n.Content {
		if at, problem := m.add(child, depth+1); problem != "" {
			return at, problem
		}
	}
	if n.Anchor != "" {
		m.anchors[n] = size{m.total.values - before.values, m.total.bytes - before.bytes, m.total.depth - depth}
	}
	m.total.depth = max(m.total.depth, before.depth)
	return nil, ""
}
