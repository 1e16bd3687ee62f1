// Package yamlfile reads YAML and JSON into nodes that keep their positions, within fixed limits,
// and decodes them the way kubectl would.
package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"

	"keelson.dev/keelson/internal/finding"
)

// Limits on one file. The last two count an alias as a copy of what it names.
const (
	MaxDepth         = 64
	MaxValues        = 2_000_000
	MaxExpandedBytes = 128 << 20
)

// Node is a piece of a document.
type Node = yaml.Node

// File is one input. Its methods add what they find wrong to Findings.
type File struct {
	Name      string
	Documents []*Node
	Findings  finding.List
}

// Parse reads every document that is not empty. A syntax error or a broken limit leaves no documents.
func Parse(name string, data []byte) *File {
	f := &File{Name: name}
	if text := bytes.TrimPrefix(data, []byte("\uFEFF")); json.Valid(text) && utf8.Valid(text) {
		f.add((&jsonReader{file: f, rest: text, line: 1, column: 1}).value(0))
	} else {
		f.readYAML(data)
	}
	if len(f.Findings) > 0 {
		f.Documents = nil
	}
	return f
}

func (f *File) add(root *Node) {
	if !IsNull(root) {
		f.Documents = append(f.Documents, Deref(root))
	}
}

func (f *File) readYAML(data []byte) {
	limits := loaderlimits.New(loaderlimits.DepthValue(MaxDepth), loaderlimits.AliasNone())
	input := newBudget(data)
	loader, err := yaml.NewLoader(input, yaml.WithPlugin(limits))
	sizes := meter{anchors: map[*Node]size{}}
	for err == nil {
		var doc Node
		if err = loader.Load(&doc); err != nil || len(doc.Content) == 0 {
			continue
		}
		if at, problem := sizes.add(doc.Content[0], 0); problem != "" {
			f.Errorf(at, "%s", problem).Hintf("use fewer aliases, or split the file")
			return
		}
		f.add(doc.Content[0])
	}
	if input.spent {
		f.tooManyValues()
	} else if !errors.Is(err, io.EOF) {
		f.syntaxError(err, data)
	}
}

func (f *File) tooManyValues() {
	f.Findings.Errorf(finding.Position{File: f.Name}, "over the limit of %d values", MaxValues).Hintf("split the file")
}

func (f *File) syntaxError(err error, data []byte) {
	var load *yaml.LoadError
	if !errors.As(err, &load) {
		f.Findings.Errorf(finding.Position{File: f.Name}, "not valid YAML: %v", err)
		return
	}
	at := finding.Position{File: f.Name, Line: load.Mark.Line, Column: load.Mark.Column}
	if load.Stage == yaml.ReaderStage {
		at.Line, at.Column = 1+bytes.Count(data[:min(load.Mark.Index, len(data))], []byte("\n")), 0
	}
	found := f.Findings.Errorf(at, "not valid YAML: %s", load.Message)
	switch line := lineOf(data, at.Line); {
	case load.Stage == yaml.ReaderStage:
		found.Hintf("save the file as UTF-8 text; other bytes go in contentBase64")
	case strings.HasPrefix(load.Message, "exceeded max depth"):
		found.Hintf("the limit is %d levels of nesting", MaxDepth)
	case strings.Contains(load.Message, "anchor"):
		found.Message = "not valid YAML: an alias or anchor is wrong" // Its name may be a password.
		found.Hintf("put a value that starts with & or * in quotes")
	case bytes.HasPrefix(line, []byte("```")):
		found.Hintf("remove the lines of backticks, which are Markdown")
	case bytes.ContainsRune(line, '\u00a0') || bytes.ContainsRune(lineOf(data, load.ContextMark.Line), '\u00a0') || bytes.ContainsRune(lineOf(data, at.Line-1), '\u00a0'):
		found.Hintf("there is a no-break space here, as from a web page: make it a plain one")
	case bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t")):
		found.Hintf("indent with spaces: YAML does not allow tabs there")
	case load.ContextMark.Line > 0 && load.ContextMark.Line != at.Line:
		found.Hintf("check the indentation, quotes and brackets from line %d on", load.ContextMark.Line)
	default:
		found.Hintf("check the indentation, and quote text that holds any of : # { } [ ] * &")
	}
}

func lineOf(data []byte, number int) []byte {
	for line := range bytes.Lines(data) {
		if number--; number == 0 {
			return line
		}
	}
	return nil
}

// Position returns where a node is.
func (f *File) Position(n *Node) finding.Position {
	return finding.Position{File: f.Name, Line: n.Line, Column: n.Column}
}

// Errorf adds an error at a node.
func (f *File) Errorf(n *Node, format string, args ...any) *finding.Finding {
	return f.Findings.Errorf(f.Position(n), format, args...)
}
