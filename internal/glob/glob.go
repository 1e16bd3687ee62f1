// Package glob matches names the way the shell, sysctl.d and udev do.
package glob

import (
	"os"
	"path"
	"strings"
)

const wildcards = "*?["

// Has reports whether a pattern holds a wildcard.
func Has(pattern string) bool { return strings.ContainsAny(pattern, wildcards) }

// Prefix returns the text before a pattern's first wildcard or escape, which all its matches start with.
func Prefix(pattern string) string {
	if Has(pattern) {
		return pattern[:strings.IndexAny(pattern, wildcards+`\`)]
	}
	return pattern
}

// Valid reports whether a pattern is well formed. Named classes such as [[:digit:]] are not.
func Valid(pattern string) bool {
	_, err := path.Match(native(pattern), "")
	return !Has(pattern) || err == nil && !strings.Contains(pattern, "[:")
}

// Match reports whether name fits the pattern. No wildcard matches a slash.
func Match(pattern, name string) bool {
	if !Has(pattern) {
		return pattern == name
	}
	ok, _ := path.Match(native(pattern), name)
	return ok && strings.Count(name, "/") == strings.Count(pattern, "/") // To path.Match, a slash fits [!a].
}

func native(pattern string) string { return strings.ReplaceAll(pattern, "[!", "[^") }

// Specificity orders patterns that match the same name: an exact name first, then by how much
// they spell out.
func Specificity(pattern string) int {
	const exact = 1 << 16
	if !Has(pattern) {
		return exact
	}
	return len(pattern) - strings.Count(pattern, "*") - strings.Count(pattern, "?")
}

// MatchPath is Match for file names, where a wildcard does not match a leading dot.
func MatchPath(pattern, name string) bool {
	if !Match(pattern, name) {
		return false
	}
	names := strings.Split(name, "/")
	for i, part := range strings.Split(pattern, "/") {
		if i < len(names) && strings.HasPrefix(names[i], ".") && !strings.HasPrefix(part, ".") {
			return false
		}
	}
	return true
}

// Expand lists, in order, the existing paths that fit an absolute pattern.
func Expand(pattern string) []string { return ExpandIn(pattern, func(string) bool { return true }) }

// ExpandIn is Expand that looks only at the paths that it is allowed to.
func ExpandIn(pattern string, allowed func(name string) bool) []string {
	dir, last := path.Split(pattern)
	dirs := []string{path.Clean(dir)}
	if Has(dir) {
		dirs = ExpandIn(dirs[0], allowed)
	}
	var found []string
	for _, dir := range dirs {
		if !allowed(dir) || !Has(last) && !allowed(path.Join(dir, last)) {
			continue
		}
		if !Has(last) {
			if _, err := os.Lstat(path.Join(dir, last)); err == nil {
				found = append(found, path.Join(dir, last))
			}
			continue
		}
		entries, _ := os.ReadDir(dir) // What is not a directory has no matches.
		for _, entry := range entries {
			if MatchPath(last, entry.Name()) {
				found = append(found, path.Join(dir, entry.Name()))
			}
		}
	}
	return found
}
