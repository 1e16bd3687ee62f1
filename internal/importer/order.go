package importer

import (
	"slices"
	"strings"

	"keelson.dev/keelson/internal/glob"
)

// MaxGlobs limits the globs in one list of rules, since each is compared with every other rule.
const MaxGlobs = 1000

// Rule is an entry of a list in which the last entry that matches a path wins.
type Rule struct {
	// Pattern is a path or a glob for paths.
	Pattern string
	// Value is equal for rules that set the same.
	Value string
}

// Place is where a rule must go for Keelson to pick the same winners.
type Place struct {
	// HiddenBy is the index of a later rule that matches all that this one does, or else -1.
	HiddenBy int
	// Depth is how far the rule's priority must be lowered.
	Depth int
}

// Lowered returns a config like c, which has no items yet, for the rules of one Depth.
func (c Config) Lowered(depth int) Config {
	if depth > 0 {
		c.Name += "-earlier"
		c.Comment += "Later globs overrode these where they overlap. The lower priority keeps that order.\n"
		c.Spec.Priority -= int32(depth)
	}
	return c
}

// Order places rules. Within a priority Keelson lets the more specific pattern win, whatever the
// order, so a rule that a wider and later one overrides must be dropped or lowered.
func Order(rules []Rule) []Place {
	places, names := make([]Place, len(rules)), make([][]string, len(rules))
	var laterGlobs, later []int
	last := map[string]int{}
	for i, rule := range slices.Backward(rules) {
		names[i], places[i].HiddenBy = strings.Split(rule.Pattern, "/"), -1
		if j, repeated := last[rule.Pattern]; repeated {
			places[i].HiddenBy = j
			continue
		}
		rivals := laterGlobs
		if glob.Has(rule.Pattern) {
			rivals = later
		}
		for _, j := range rivals {
			if rules[j].Value == rule.Value || !slices.EqualFunc(names[j], names[i], mayOverlap) {
				continue
			}
			depth := places[j].Depth
			if slices.EqualFunc(names[j], names[i], covers) {
				places[i].HiddenBy = j
			} else if glob.Specificity(rules[j].Pattern) <= glob.Specificity(rule.Pattern) {
				depth++
			}
			places[i].Depth = max(places[i].Depth, depth)
		}
		if places[i].HiddenBy >= 0 {
			continue
		}
		last[rule.Pattern], later = i, append(later, i)
		if glob.Has(rule.Pattern) {
			laterGlobs = append(laterGlobs, i)
		}
	}
	return places
}

// covers reports whether wide is certain to match every name that narrow does.
func covers(wide, narrow string) bool {
	if !glob.Has(narrow) {
		return glob.MatchPath(wide, narrow)
	}
	start, open := strings.CutSuffix(wide, "*")
	return wide == narrow || open && !glob.Has(start) && strings.HasPrefix(glob.Prefix(narrow), start) && (start != "" || narrow[0] != '.')
}

// mayOverlap is false only where no name can match both. A wrong true costs a config, not a value.
func mayOverlap(a, b string) bool {
	if !glob.Has(a) || !glob.Has(b) {
		return glob.MatchPath(a, b) || glob.MatchPath(b, a)
	}
	end := func(pattern string) string { return pattern[strings.LastIndexAny(pattern, `*?]\`)+1:] }
	startsAgree := strings.HasPrefix(glob.Prefix(a), glob.Prefix(b)) || strings.HasPrefix(glob.Prefix(b), glob.Prefix(a))
	return startsAgree && (strings.HasSuffix(end(a), end(b)) || strings.HasSuffix(end(b), end(a)))
}
