package yamlfile

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func outline(nodes []*Node) (lines []string) {
	for _, n := range nodes {
		lines = append(lines, fmt.Sprintf("%d:%d kind %d, style %d, %q, with %d", n.Line, n.Column, n.Kind, n.Style, n.Value, len(n.Content)))
		lines = append(lines, outline(n.Content)...)
	}
	return lines
}

func drawJSON(t *rapid.T, depth int) string {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "piece") }
	space := func() string { return pick("", " ", "\t", "\n", "\r\n  ", "\r") }
	text := func() string {
		return pick(`""`, `"a"`, `"é😀, [x]: {y}"`, `"\\"`, `"\"\n\/\u00e9"`, `"\uFFFD�"`, `"<<"`)
	}
	shape := pick("{}", "[]", "text", "bare")
	switch {
	case depth > 0 && shape == "text":
		return text()
	case depth > 0 && shape == "bare" || depth == 4:
		return pick("0", "-1.5e+3", "18446744073709551615", "true", "null")
	case shape != "[]":
		shape = "{}"
	}
	entries := make([]string, rapid.IntRange(0, 3).Draw(t, "entries"))
	for i := range entries {
		if entries[i] = space(); shape == "{}" {
			entries[i] += text() + ":" + space()
		}
		entries[i] += drawJSON(t, depth+1) + space()
	}
	return shape[:1] + strings.Join(entries, ",") + space() + shape[1:]
}

func TestJSONGivesTheNodesOfTheYAMLParser(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom([]string{"", "\n ", "\uFEFF"}).Draw(t, "start") + drawJSON(t, 0)
		asJSON, asYAML := Parse("f", []byte(text)), Parse("f", []byte(text+"\n# JSON has no comments."))
		if diff := cmp.Diff(outline(asYAML.Documents), outline(asJSON.Documents)); diff != "" || len(asJSON.Documents) != 1 {
			t.Fatalf("%q: %v %v (-YAML +JSON):\n%s", text, asYAML.Findings, asJSON.Findings, diff)
		}
	})
}

func TestTextInJSONIsAsKubectlReadsIt(t *testing.T) {
	for _, quoted := range []string{"\"a\u0085b\"", "\"a \u2028 b\"", "\"\x7f\u0080\uFFFE\"", `"\ud83d\ude00 \\ud83d"`} {
		var want string
		f, err := Parse("f", []byte(`{"v": `+quoted+`}`)), json.Unmarshal([]byte(quoted), &want)
		if err != nil || len(f.Documents) != 1 || Text(Get(f.Documents[0], "v")) != want {
			t.Errorf("%q gives %q, %v", quoted, outline(f.Documents), f.Findings)
		}
	}
}

func TestJSONThatIsRefused(t *testing.T) {
	nested := func(levels int) string { return strings.Repeat("[", levels) + "0" + strings.Repeat("]", levels) }
	for input, want := range map[string]string{
		nested(MaxDepth):     "",
		nested(MaxDepth + 1): "f:1:65: error: over the limit of 64 levels of nesting",
		"[" + strings.Repeat("0,", MaxValues-1) + "0]": "f: error: over the limit of 2000000 values\n  hint: split the file",
		`["\ufffd\udc80"]`:  "f:1:2: error: the text has a \\u escape that is only half of a character\n  hint: bytes that are not UTF-8 go in contentBase64",
		`["\udc80\\ufffd"]`: "f:1:2: error: the text has a \\u escape that is only half of a character\n  hint: bytes that are not UTF-8 go in contentBase64",
		"[\"\xff\"]":        "f:1: error: not valid YAML: invalid leading UTF-8 octet (value: 255)\n  hint: save the file as UTF-8 text; other bytes go in contentBase64",
	} {
		if f := Parse("f", []byte(input)); f.Findings.Error() != want || (len(f.Documents) == 1) != (want == "") {
			t.Errorf("%.40q gives %v, want %s", input, f.Findings, want)
		}
	}
}

func TestJSONTakesNoMoreMemoryThanYAML(t *testing.T) {
	cost := func(text string) uint64 {
		before := allocated()
		if f := Parse("f", []byte(text)); len(f.Documents) != 1 {
			t.Fatal(f.Findings)
		}
		return allocated() - before
	}
	const entries = 20_000
	asJSON, asYAML := cost("["+strings.Repeat(`{"a":"b"},`, entries)+"0]"), cost(strings.Repeat("- a: b\n", entries))
	if asJSON > asYAML {
		t.Errorf("JSON takes %d bytes, and YAML %d", asJSON, asYAML)
	}
}

func TestTheHintForAModeAllowsForDecimal(t *testing.T) {
	for typed, want := range map[string]string{
		"644": `"0644"`, "0420": `"0420"`, "0o400": `"0400"`, "493": `"0755"`, "420": `"0420", or "0644" if 420 is decimal, as in Kubernetes' JSON`,
	} {
		if got := rewriteMode(typed); got != want {
			t.Errorf("for %s it is %s, want %s", typed, got, want)
		}
	}
}
