// Package importer holds what the converters from other programs' formats share: a result that
// names whatever is not carried over, and its output as NodeConfigs. It touches no host.
package importer

import (
	"fmt"
	"strings"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/finding"
)

// Config is one NodeConfig of the output.
type Config struct {
	Name string
	// Comment is printed above the YAML document.
	Comment string
	Spec    v1.NodeConfigSpec
}

// Result is what an import made of its input.
type Result struct {
	Configs []Config
	// Findings holds an error for each thing that is not carried over, and a warning for each that
	// is carried over in a way that the user may not expect.
	Findings finding.List

	kinds []config.Kind
	names map[string]int
	said  map[finding.Finding]*finding.Finding
}

// NewResult returns an empty result, whose configs may hold the given kinds of item.
func NewResult(kinds []config.Kind) *Result {
	return &Result{kinds: kinds, names: map[string]int{}, said: map[finding.Finding]*finding.Finding{}}
}

// Losef says that something in the input is not carried over, and why.
func (r *Result) Losef(at finding.Position, what, format string, args ...any) *finding.Finding {
	return r.say(finding.Finding{Position: at, Severity: finding.Error, Message: what + " is not carried over: " + fmt.Sprintf(format, args...)})
}

// Warnf adds a warning.
func (r *Result) Warnf(at finding.Position, format string, args ...any) *finding.Finding {
	return r.say(finding.Finding{Position: at, Severity: finding.Warning, Message: fmt.Sprintf(format, args...)})
}

// say adds a finding once, although a line of the input may be read for several configs.
func (r *Result) say(f finding.Finding) *finding.Finding {
	if r.said[f] == nil {
		r.said[f] = new(f)
		r.Findings = append(r.Findings, r.said[f])
	}
	return r.said[f]
}

// Check validates the spec that one entry of the input becomes, and returns its items. An entry
// that Keelson refuses is lost.
func (r *Result) Check(at finding.Position, what string, spec v1.NodeConfigSpec) (items []*config.Item, ok bool) {
	compiled, findings := config.Compile("import", &spec, r.kinds)
	for _, f := range findings {
		if f.Severity == finding.Error {
			r.Losef(at, what, "%s", f.Message).Hint = f.Hint
			return nil, false
		}
	}
	return compiled.Items, true
}

// Add appends a config, under a name that is made valid and unique.
func (r *Result) Add(c Config) {
	base := Name(c.Name)
	for c.Name = base; r.names[c.Name] > 0; c.Name = fmt.Sprintf("%s-%d", base, r.names[base]) {
		r.names[base]++
	}
	r.names[c.Name]++
	r.Configs = append(r.Configs, c)
}

// Finish puts the findings in order, and validates the configs as they will be printed. A result
// with no configs gets one that sets nothing, because an empty file is not a valid input.
func (r *Result) Finish(name string, at finding.Position) error {
	if len(r.Configs) == 0 {
		r.Warnf(at, "no setting is carried over, so the config is empty")
		r.Add(Config{Name: name})
	}
	r.Findings.Sort()
	text, err := r.YAML()
	if err != nil {
		return err
	}
	if _, findings := config.Load([]config.Input{{Name: "<output>", Data: text}}, r.kinds); findings.Err() != nil {
		return fmt.Errorf("the result of the import is not valid: %w", findings.Err())
	}
	return nil
}

// MaxNameLength leaves room in an object's name for the number that makes it unique.
const MaxNameLength = 240

// Name turns text into the name of an object, or into "" if it has no letter or digit.
func Name(text string) string {
	foreign := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' }
	var parts []string
	for part := range strings.SplitSeq(strings.ToLower(text), ".") {
		if part = strings.Trim(strings.Join(strings.FieldsFunc(part, foreign), "-"), "-"); part != "" {
			parts = append(parts, part)
		}
	}
	name := strings.Join(parts, ".")
	return strings.TrimRight(name[:min(len(name), MaxNameLength)], "-.")
}
