// Package sysctl converts sysctl.d files and sysctl.conf.
package sysctl

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/finding"
	"keelson.dev/keelson/internal/glob"
	"keelson.dev/keelson/internal/importer"
	"keelson.dev/keelson/internal/kinds/sysctl"
)

// Options are the user's choices.
type Options struct {
	Name string
	// Optional skips every key where it is missing, as systemd does.
	Optional bool
}

// Import converts files. The error is for input that is not in sysctl.d's syntax.
func Import(inputs []config.Input, kinds []config.Kind, options Options) (*importer.Result, error) {
	r := importer.NewResult(kinds)
	lines, err := parse(r, inOrder(r, inputs))
	if err != nil {
		return nil, err
	}
	settled := Settle(r, lines)
	depths := orderGlobs(r, settled)
	var configs []importer.Config
	for _, line := range settled {
		depth := depths[line]
		if depth < 0 {
			continue
		}
		for len(configs) <= depth {
			empty := importer.Config{Name: options.Name, Spec: v1.NodeConfigSpec{Sysctls: map[string]v1.Value{}}}
			configs = append(configs, empty.Lowered(len(configs)))
		}
		add(&configs[depth], line, options.Optional)
	}
	for _, c := range configs {
		r.Add(c)
	}
	return r, r.Finish(options.Name, finding.Position{File: inputs[0].Name})
}

func add(c *importer.Config, line *Line, optional bool) {
	if line.Excludes {
		c.Spec.Unmanaged = append(c.Spec.Unmanaged, line.id())
		return
	}
	typed := line.Typed
	if optional || line.Optional {
		typed = "-" + typed
	}
	c.Spec.Sysctls[typed] = v1.Value(line.Value)
	const podLinks = "Unlike systemd, Keelson keeps a wide glob off the links of pods.\n"
	if glob.Has(sysctl.Link(line.Key)) && !strings.Contains(c.Comment, podLinks) {
		c.Comment += podLinks
	}
}

func parse(r *importer.Result, inputs []config.Input) ([]*Line, error) {
	var lines []*Line
	var faults finding.List
	blank, globs := true, 0
	for _, input := range inputs {
		// This decoder replaces what it cannot read, and so never fails.
		text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), input.Data)
		blank = blank && len(bytes.TrimSpace(text)) == 0
		for _, l := range sysctl.ParseConf(string(text)) {
			at := finding.Position{File: input.Name, Line: l.Number}
			if l.Key == "" || !l.Assigns && (!l.Dash || strings.ContainsAny(l.Key, " \t")) {
				const enough = 20
				if faults.Errorf(at, "the line is not an assignment").Hintf("write key = value, or start a comment with #"); len(faults) == enough {
					return nil, faults
				}
				continue
			}
			if glob.Has(l.Key) {
				if globs++; globs == importer.MaxGlobs+1 {
					faults.Errorf(at, "over the limit of %d globs", importer.MaxGlobs)
				}
			}
			if line := NewLine(r, at, l.Key); line != nil {
				line.Value, line.Optional, line.Excludes = l.Value, l.Dash, !l.Assigns
				lines = append(lines, line)
			}
		}
	}
	if blank {
		// What a failed command left in a pipe must not become a config that removes every key.
		faults.Errorf(finding.Position{File: inputs[0].Name}, "the input is empty")
	}
	return lines, faults.Err()
}

// readValue returns what the kernel makes of a line's value, and false for a line that is lost.
func readValue(r *importer.Result, line *Line) (string, bool) {
	value, cut := line.Value, strings.IndexAny(line.Value, "#;")
	switch {
	case strings.ContainsRune(line.Key+value, utf8.RuneError):
		r.Losef(line.At, line.id(), "the line is not UTF-8 text").Hintf("save the file as UTF-8")
	case sysctl.TakesText(line.Key):
		if strings.Contains(value, " #") || strings.Contains(value, "\t#") {
			r.Warnf(line.At, "%s: the # and what follows are part of the value", line.id()).Hintf("a comment needs a line of its own")
		}
		return value, true
	case cut > 0 && strings.ContainsAny(value[cut-1:cut], " \t") && sysctl.IsNumbers(line.Key, value[:cut]):
		// The kernel stores each number as it reads it, and stops at the first word that is none.
		return strings.TrimSpace(value[:cut]), true
	case cut >= 0:
		r.Losef(line.At, line.id(), "the kernel is given %q, comment included, and refuses it", value).Hintf("put the comment on a line of its own")
	case strings.IndexAny(value, `"'`) == 0:
		r.Losef(line.At, line.id(), "the kernel is given %s, quotes included, and refuses it", value).Hintf("remove the quotes")
	default:
		return value, true
	}
	return "", false
}

// orderGlobs returns how far each glob's priority is lowered, and -1 for one that a later glob hides.
// Exact keys need no place: for systemd too they beat every glob, earlier or later.
func orderGlobs(r *importer.Result, lines []*Line) map[*Line]int {
	globs := slices.DeleteFunc(slices.Clone(lines), func(l *Line) bool { return l.Excludes || !glob.Has(l.Key) })
	rules := make([]importer.Rule, len(globs))
	for i, line := range globs {
		rules[i] = importer.Rule{Pattern: sysctl.PathBelowProc(line.Key), Value: line.canonical()}
	}
	depths := map[*Line]int{}
	for i, place := range importer.Order(rules) {
		if depths[globs[i]] = place.Depth; place.HiddenBy >= 0 {
			depths[globs[i]] = -1
			leaveOut(r, globs[i], globs[place.HiddenBy])
		}
	}
	return depths
}
