package importer

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/finding"
	"keelson.dev/keelson/internal/yamlfile"
)

// Dialect is how another program reads YAML. Keys are always asked for in camel case.
type Dialect struct {
	// Program names it in messages.
	Program string
	// AnyCase matches keys as Go's JSON decoder does. SnakeCase spells them with underscores.
	AnyCase, SnakeCase bool
	// BareText takes a number or a boolean for the text that was typed, where text is wanted.
	BareText bool
}

// Field is a value of the input, with its place. One that is missing has the place of what would hold it.
// A value of the wrong type fails the import, and reads as missing.
type Field struct {
	At      finding.Position
	Result  *Result
	Dialect Dialect

	path *yamlfile.Path
	node *yamlfile.Node
}

// Parse returns the documents of an input.
func (r *Result) Parse(input config.Input, dialect Dialect) []Field {
	file := yamlfile.Parse(input.Name, input.Data)
	r.faults = append(r.faults, file.Findings...)
	documents := make([]Field, len(file.Documents))
	for i, root := range file.Documents {
		documents[i] = Field{At: file.Position(root), Result: r, Dialect: dialect, node: root}
	}
	return documents
}

func (f Field) child(at, node *yamlfile.Node, path *yamlfile.Path) Field {
	f.At.Line, f.At.Column, f.node, f.path = at.Line, at.Column, yamlfile.Deref(node), path
	return f
}

// In returns the field as another program reads it.
func (f Field) In(dialect Dialect) Field {
	f.Dialect = dialect
	return f
}

func (f Field) String() string {
	if f.path == nil {
		return "the document"
	}
	return f.path.String()
}

// Losef says that the field is not carried over, and why.
func (f Field) Losef(format string, args ...any) *finding.Finding {
	return f.Result.Losef(f.At, f.String(), format, args...)
}

// Warnf adds a warning at the field.
func (f Field) Warnf(format string, args ...any) *finding.Finding {
	return f.Result.Warnf(f.At, format, args...)
}

// Failf says that the field is malformed.
func (f Field) Failf(format string, args ...any) *finding.Finding {
	fault := f.Result.Failf(f.At, format, args...)
	fault.Field = f.path.String()
	return fault
}

// Check reports whether Keelson takes the spec that the field becomes. If not, the field is lost.
func (f Field) Check(spec v1.NodeConfigSpec) bool {
	_, ok := f.Result.Check(f.At, f.String(), spec)
	return ok
}

// Given reports whether the field is there and not null.
func (f Field) Given() bool { return !yamlfile.IsNull(f.node) }

// Says reports whether the field holds anything but empty text, false and empty collections.
func (f Field) Says() bool { return says(f.node) }

func says(n *yamlfile.Node) bool {
	if n = yamlfile.Deref(n); yamlfile.IsNull(n) {
		return false
	} else if n.Kind == yaml.ScalarNode {
		on, _ := yamlfile.Boolean(n.Value)
		return on || n.Value != "" && yamlfile.TypeOf(n) != yamlfile.Bool
	}
	for i, child := range n.Content {
		if isKey := n.Kind == yaml.MappingNode && i%2 == 0; !isKey && says(child) {
			return true
		}
	}
	return false
}

// Typed returns a single value as it was typed, and "" for anything else.
func (f Field) Typed() string { return yamlfile.Text(f.node) }

func (f Field) is(types ...yamlfile.Type) bool {
	return f.Given() && f.node.Kind == yaml.ScalarNode && slices.Contains(types, yamlfile.TypeOf(f.node))
}

// Text returns the field's text.
func (f Field) Text() string {
	if f.is(yamlfile.String) || f.Dialect.BareText && f.is(yamlfile.Int, yamlfile.Float, yamlfile.Bool) {
		return f.Typed()
	} else if f.Given() {
		f.Failf("%s wants text here", f.Dialect.Program).Hintf("put it in quotes, and fill in any {{ }}")
	}
	return ""
}

// Required returns text that must not be empty.
func (f Field) Required() string {
	if !f.Given() || f.is(yamlfile.String) && f.Typed() == "" {
		f.Failf("is required")
	}
	return f.Text()
}

// Scalar returns text or a number as it was typed.
func (f Field) Scalar() string {
	f.Dialect.BareText = true
	return f.Text()
}

// Bool returns a switch, or nil.
func (f Field) Bool() *bool {
	if on, _ := yamlfile.Boolean(f.Typed()); f.is(yamlfile.Bool) {
		return &on
	} else if f.Given() {
		f.Failf("%s wants true or false here, without quotes", f.Dialect.Program)
	}
	return nil
}

// True reports whether a switch is on.
func (f Field) True() bool {
	on := f.Bool()
	return on != nil && *on
}

// Int returns an integer, or nil. With a leading zero it is octal.
func (f Field) Int() *int64 {
	if n, _ := yamlfile.Integer(f.Typed()); f.is(yamlfile.Int) && n.IsInt64() {
		return new(n.Int64())
	} else if f.Given() {
		f.Failf("%s wants an integer here, with no quotes and no decimal point", f.Dialect.Program)
	}
	return nil
}

// collect runs one of yamlfile's readers, whose findings are faults of the field.
func (f Field) collect(read func(*yamlfile.File)) {
	file := &yamlfile.File{Name: f.At.File}
	read(file)
	for _, found := range file.Findings {
		if found.Severity == finding.Error {
			found.Field = strings.Trim(f.path.String()+"."+found.Field, ".")
			f.Result.faults = append(f.Result.faults, found)
		}
	}
}

// Decode fills a value by its JSON field names, as kubectl would.
func (f Field) Decode(out any) {
	f.collect(func(file *yamlfile.File) { (&yamlfile.Decoder{File: file}).Decode(f.node, out) })
}

// List returns the entries of a list.
func (f Field) List() (entries []Field) {
	f.collect(func(file *yamlfile.File) {
		for i, node := range file.Elements(f.node) {
			entries = append(entries, f.child(node, node, f.path.Index(i)))
		}
	})
	return entries
}
