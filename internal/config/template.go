package config

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"
)

// Limits on templates.
const (
	// MaxTemplateBytes limits one template's output together with the text that its functions build.
	MaxTemplateBytes = 8 << 20
	// MaxTemplateSteps limits one template's actions and turns of loops.
	MaxTemplateSteps = 1_000_000
	// MaxRenderedSteps limits the steps of all templates together.
	MaxRenderedSteps = 10 * MaxTemplateSteps
	// MaxRenderedBytes limits the output of all templates for one node.
	MaxRenderedBytes = 64 << 20
)

var (
	errTemplateSize  = fmt.Errorf("the template's output is over the limit of %d MiB", MaxTemplateBytes>>20)
	errTemplateSteps = fmt.Errorf("the template is over the limit of %d steps", MaxTemplateSteps)
)

// Template checks a template by running it for a node with no labels.
func (c *Checker) Template(at *Path, text string) bool {
	if *c.steps > MaxRenderedSteps {
		return false
	}
	_, err := render(text, Node{Name: "node"}, false, c.steps)
	if err != nil {
		c.Errorf(at, "%v", err).Hintf("a template sees .Node.Name and .Node.Labels; text to be taken as it is goes in content")
	}
	return err == nil
}

// render runs a template. Unless it is strict, what depends on the node's labels cannot fail it.
func render(text string, node Node, strict bool, steps *int) (string, error) {
	b := budget{longest: len(text)}
	t := template.New("template").Funcs(b.functions())
	if t = t.Option("missingkey=zero"); strict {
		t = t.Option("missingkey=error")
	}
	if _, err := t.Parse(text); err != nil {
		return "", fmt.Errorf("bad %s", strings.TrimPrefix(err.Error(), "template: "))
	}
	for _, part := range t.Templates() {
		countSteps(part.Root)
	}
	err := t.Execute(&b, struct{ Node Node }{node})
	// The error of a function, which may come of the node's name or labels, is the only kind that wraps another.
	failure, _ := errors.AsType[template.ExecError](err)
	switch *steps += b.steps; {
	case *steps > MaxRenderedSteps:
		return "", fmt.Errorf("the templates together are over the limit of %d steps", MaxRenderedSteps)
	case b.err != nil:
		return "", b.err
	case err == nil || !strict && errors.Unwrap(failure.Err) != nil:
		return b.out.String(), nil //nolint:nilerr // On a real node the function may succeed.
	}
	return "", fmt.Errorf("bad %s", strings.TrimPrefix(err.Error(), "template: "))
}

// countSteps puts empty text before every action and at the end of every body. Text is always
// written, so the budget sees each step even of a loop that prints nothing.
func countSteps(list *parse.ListNode) {
	if list == nil {
		return
	}
	step := &parse.TextNode{NodeType: parse.NodeText}
	nodes := make([]parse.Node, 0, 2*len(list.Nodes)+1)
	for _, node := range list.Nodes {
		branch := new(parse.BranchNode)
		switch n := node.(type) {
		case *parse.IfNode:
			branch = &n.BranchNode
		case *parse.RangeNode:
			branch = &n.BranchNode
		case *parse.WithNode:
			branch = &n.BranchNode
		}
		countSteps(branch.List)
		countSteps(branch.ElseList)
		nodes = append(nodes, step, node)
	}
	nodes = append(nodes, step)
	list.Nodes = nodes
}

// budget is a template's output, and its count of the work done.
type budget struct {
	out          strings.Builder
	bytes, steps int
	// longest is the most text that a step could compare or search, which makes every step dearer.
	longest int
	err     error
}

func (b *budget) spend(bytes int) error {
	const bytesPerStep = 4096
	b.bytes, b.longest = b.bytes+bytes, max(b.longest, bytes)
	if b.bytes > MaxTemplateBytes {
		b.err = errTemplateSize
	} else if b.steps += 1 + b.longest/bytesPerStep; b.steps > MaxTemplateSteps {
		b.err = errTemplateSteps
	}
	return b.err
}

func (b *budget) Write(p []byte) (int, error) {
	if err := b.spend(len(p)); err != nil {
		return 0, err
	}
	return b.out.Write(p)
}

// functions are named, and take their arguments, as in Helm. None depends on time or chance.
// They replace the built-in ones that make text, so that all of it is counted.
func (b *budget) functions() template.FuncMap {
	made := func(s string) (string, error) { return s, b.spend(len(s)) }
	unary := func(f func(string) string) any { return func(s string) (string, error) { return made(f(s)) } }
	variadic := func(f func(...any) string) func(...any) (string, error) {
		return func(args ...any) (string, error) {
			// An action may name one long text any number of times, so that is measured before it is joined.
			size := 0
			for _, arg := range args {
				if size += len(fmt.Sprint(arg)); size > MaxTemplateBytes {
					return "", b.spend(size)
				}
			}
			return made(f(args...))
		}
	}
	return template.FuncMap{
		"print": variadic(fmt.Sprint), "println": variadic(fmt.Sprintln),
		"html": variadic(template.HTMLEscaper), "js": variadic(template.JSEscaper), "urlquery": variadic(template.URLQueryEscaper),
		"printf": func(format string, args ...any) (string, error) {
			if strings.Count(format, "%") > 100 {
				return "", errTemplateSize
			}
			return variadic(func(args ...any) string { return fmt.Sprintf(format, args...) })(args...)
		},
		"lower": unary(strings.ToLower), "upper": unary(strings.ToUpper), "trim": unary(strings.TrimSpace), "quote": unary(strconv.Quote),
		"default":    func(fallback, s string) string { return cmp.Or(s, fallback) },
		"contains":   func(part, s string) bool { return strings.Contains(s, part) },
		"hasPrefix":  func(prefix, s string) bool { return strings.HasPrefix(s, prefix) },
		"hasSuffix":  func(suffix, s string) bool { return strings.HasSuffix(s, suffix) },
		"trimPrefix": func(prefix, s string) string { return strings.TrimPrefix(s, prefix) },
		"trimSuffix": func(suffix, s string) string { return strings.TrimSuffix(s, suffix) },
		"hasKey":     func(m map[string]string, key string) bool { _, ok := m[key]; return ok },
		"splitList":  func(sep, s string) ([]string, error) { return strings.Split(s, sep), b.spend(len(s)) },
		"replace": func(old, replacement, s string) (string, error) {
			if err := b.spend(len(s) + strings.Count(s, old)*len(replacement)); err != nil {
				return "", err
			}
			return strings.ReplaceAll(s, old, replacement), nil
		},
	}
}
