package yamlfile

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// jsonReader makes nodes of text that is known to be valid JSON, in UTF-8. The YAML parser would take a document's first
// brace for the possible start of a key, and so keep every token until the last, in several times the memory of the nodes.
// It also refuses or changes some of JSON's strings.
type jsonReader struct {
	file *File
	rest []byte
	// line and column are where rest starts.
	line, column int
	values       int
}

// value returns nil after a finding.
func (r *jsonReader) value(depth int) *Node {
	r.skip()
	n := &Node{Kind: yaml.ScalarNode, Line: r.line, Column: r.column}
	if r.values++; r.values > MaxValues {
		r.file.tooManyValues()
		return nil
	}
	switch r.rest[0] {
	case '{':
		n.Kind = yaml.MappingNode
		return r.collection(n, depth)
	case '[':
		n.Kind = yaml.SequenceNode
		return r.collection(n, depth)
	case '"':
		return r.text(n)
	}
	end := bytes.IndexAny(r.rest, ",]} \t\r\n")
	if end < 0 {
		end = len(r.rest)
	}
	n.Value = string(r.take(end))
	return n
}

func (r *jsonReader) collection(n *Node, depth int) *Node {
	if depth == MaxDepth {
		r.file.Errorf(n, "over the limit of %d levels of nesting", MaxDepth)
		return nil
	}
	n.Style = yaml.FlowStyle
	r.take(1)
	for r.skip(); r.rest[0] != '}' && r.rest[0] != ']'; r.skip() {
		child := r.value(depth + 1)
		if child == nil {
			return nil
		}
		n.Content = append(n.Content, child)
	}
	r.take(1)
	return n
}

func (r *jsonReader) text(n *Node) *Node {
	end, escaped := 1, false
	for ; r.rest[end] != '"'; end++ {
		if r.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	quoted := r.take(end + 1)
	if n.Style = yaml.DoubleQuotedStyle; !escaped {
		n.Value = string(quoted[1:end])
		return n
	}
	_ = json.Unmarshal(quoted, &n.Value) // It is valid.
	// The decoder puts U+FFFD for half a surrogate pair, which would change a file's content unseen.
	const replacement = "\uFFFD"
	if found := strings.Count(n.Value, replacement); found > 0 &&
		found > bytes.Count(quoted, []byte(replacement))+bytes.Count(bytes.ReplaceAll(bytes.ToLower(quoted), []byte(`\\`), nil), []byte(`\ufffd`)) {
		r.file.Errorf(n, `the text has a \u escape that is only half of a character`).Hintf("bytes that are not UTF-8 go in contentBase64")
		return nil
	}
	return n
}

// skip passes all that stands between values.
func (r *jsonReader) skip() {
	for ; len(r.rest) > 0; r.rest = r.rest[1:] {
		switch c := r.rest[0]; {
		case c == '\n' || c == '\r' && !bytes.HasPrefix(r.rest, []byte("\r\n")):
			r.line, r.column = r.line+1, 1
		case c <= ' ' || c == ',' || c == ':':
			r.column++
		default:
			return
		}
	}
}

// take returns the next bytes, which are all on one line.
func (r *jsonReader) take(size int) (taken []byte) {
	taken, r.rest = r.rest[:size], r.rest[size:]
	r.column += utf8.RuneCount(taken)
	return taken
}
