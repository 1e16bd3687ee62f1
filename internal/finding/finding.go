// Package finding describes faults in a user's input: where, why, and what to do.
package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Position is a place in an input. Line and Column count from 1, and are 0 where unknown.
type Position struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Severity says whether a finding stops the command.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one fault.
type Finding struct {
	Position
	Severity Severity `json:"severity"`
	Field    string   `json:"field,omitempty"`
	Message  string   `json:"message"`
	Hint     string   `json:"hint,omitempty"`
}

// Hintf says what to do about the finding.
func (f *Finding) Hintf(format string, args ...any) { f.Hint = fmt.Sprintf(format, args...) }

// Suggest hints at the choice that is closest to a misspelt word, or else lists the choices.
func (f *Finding) Suggest(word string, choices []string) {
	if near := Closest(word, choices); near != "" {
		f.Hintf("did you mean %q?", near)
	} else if len(choices) > 0 {
		f.Hintf("use one of: %s", strings.Join(choices, ", "))
	}
}

// String gives the finding without its hint.
func (f *Finding) String() string {
	parts := []string{f.Position.String(), string(f.Severity), f.Field, f.Message}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": ")
}

// List is every finding of one run. It is an error where Err says so.
type List []*Finding

// Errorf adds an error.
func (l *List) Errorf(at Position, format string, args ...any) *Finding {
	f := &Finding{Position: at, Severity: Error, Message: fmt.Sprintf(format, args...)}
	*l = append(*l, f)
	return f
}

// Warnf adds a warning.
func (l *List) Warnf(at Position, format string, args ...any) *Finding {
	f := l.Errorf(at, format, args...)
	f.Severity = Warning
	return f
}

// Err returns the list, in the order of the input, if it holds an error.
func (l List) Err() error {
	if !slices.ContainsFunc(l, func(f *Finding) bool { return f.Severity == Error }) {
		return nil
	}
	l.Sort()
	return l
}

// Sort puts the list in the order of the input.
func (l List) Sort() {
	slices.SortStableFunc(l, func(a, b *Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
}

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, f := range l {
		lines[i] = f.String()
		if f.Hint != "" {
			lines[i] += "\n  hint: " + f.Hint
		}
	}
	return strings.Join(lines, "\n")
}

// Closest returns the choice that word is likeliest a misspelling of, or "".
func Closest(word string, choices []string) string {
	const longestName = 256
	if len(word) > longestName {
		return ""
	}
	best, limit := "", min(len(word)/4+2, 4)
	for _, choice := range choices {
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(choice)); d < limit {
			best, limit = choice, d
		}
	}
	return best
}
