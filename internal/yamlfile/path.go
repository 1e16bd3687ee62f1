package yamlfile

import (
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"keelson.dev/keelson/internal/finding"
)

// Path names a field of an object. The nil Path is the object itself.
type Path struct {
	parent *Path
	name   string
	index  int // -1 for a name
}

// Field returns the path of a field, or of a map's key.
func (p *Path) Field(name string) *Path { return &Path{parent: p, name: name, index: -1} }

// Index returns the path of a list's entry.
func (p *Path) Index(i int) *Path { return &Path{parent: p, index: i} }

func (p *Path) String() string {
	switch {
	case p == nil:
		return ""
	case p.index >= 0:
		return p.parent.String() + "[" + strconv.Itoa(p.index) + "]"
	case strings.ContainsFunc(p.name, unicode.IsControl):
		return p.parent.String() + "[" + strconv.Quote(p.name) + "]"
	case p.name == "" || strings.ContainsAny(p.name, "./ "):
		return p.parent.String() + "[" + p.name + "]"
	case p.parent == nil:
		return p.name
	}
	return p.parent.String() + "." + p.name
}

// Locator finds the positions of paths in one document.
type Locator struct {
	File string
	Root *Node // nil for an object that did not come from a file

	fields map[*Node]map[string]Pair
}

// Locate returns the position of a path, or of as much of it as was written.
func (l *Locator) Locate(p *Path) finding.Position {
	if l.Root == nil {
		return finding.Position{File: l.File}
	}
	at, _ := l.find(p)
	return finding.Position{File: l.File, Line: at.Line, Column: at.Column}
}

func (l *Locator) find(p *Path) (at, value *Node) {
	if p == nil {
		return l.Root, l.Root
	}
	at, parent := l.find(p.parent)
	switch {
	case parent == nil:
	case p.index >= 0 && parent.Kind == yaml.SequenceNode && p.index < len(parent.Content):
		return parent.Content[p.index], Deref(parent.Content[p.index])
	case p.index < 0:
		if pair, ok := l.fieldsOf(parent)[p.name]; ok {
			return pair.Key, pair.Value
		}
	}
	return at, nil
}

func (l *Locator) fieldsOf(n *Node) map[string]Pair {
	if l.fields == nil {
		l.fields = map[*Node]map[string]Pair{}
	}
	if l.fields[n] == nil {
		l.fields[n] = map[string]Pair{}
		for _, pair := range new(File).Pairs(n) {
			l.fields[n][pair.Key.Value] = pair
		}
	}
	return l.fields[n]
}

// Parent returns the path of what holds the field.
func (p *Path) Parent() *Path { return p.parent }
