package sysctl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"keelson.dev/keelson/internal/glob"
)

// Key returns the dotted spelling, in which a dot within a name is written as a slash. As in
// sysctl.d, a key whose first separator is a slash is a path, and keeps its dots.
func (Kind) Key(typed string) (string, error) {
	path := typed
	if i := strings.IndexAny(typed, "./"); i < 0 {
		return "", fmt.Errorf("%q is not a sysctl key, such as vm.swappiness", typed)
	} else if typed[i] == '.' {
		path = swapSeparators(typed)
	}
	names := strings.Split(path, "/")
	foreign := func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) || strings.ContainsRune(`=\#;`, r) }
	switch {
	case strings.HasPrefix(typed, "/"):
		return "", fmt.Errorf("%q starts with a slash: write the key as it is below /proc/sys, such as vm/swappiness", typed)
	case strings.ContainsFunc(typed, foreign), typed[0] == '-':
		return "", fmt.Errorf("%q is not a sysctl key: it holds a space, a line break or one of = \\ # ;", typed)
	case slices.ContainsFunc(names, func(name string) bool { return name == "" || name == "." || name == ".." }):
		return "", fmt.Errorf("%q is not a sysctl key: a part of it is empty, \".\" or \"..\"", typed)
	case !glob.Valid(path):
		return "", errors.New("the glob is malformed: a class is written [a-z] or [!a-z]")
	}
	// Below a link's directory there are only files, so further dots can only be in the link's name.
	if last := len(names) - 1; last > 4 && perLink(names) {
		names = []string{names[0], names[1], names[2], strings.Join(names[3:last], "."), names[last]}
	}
	return swapSeparators(strings.Join(names, "/")), nil
}

// swapSeparators turns a key into its path below /proc/sys, and back.
func swapSeparators(s string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case '.':
			return '/'
		case '/':
			return '.'
		}
		return r
	}, s)
}

func perLink(names []string) bool {
	return len(names) > 4 && names[0] == "net" && (glob.Match(names[2], "conf") || glob.Match(names[2], "neigh"))
}

// linkKey is a key such as net.ipv4.conf.eth0.rp_filter.
type linkKey struct{ table, link, setting string }

func parseLinkKey(key string) (linkKey, bool) {
	names := strings.Split(key, ".")
	if !perLink(names) {
		return linkKey{}, false
	}
	return linkKey{strings.Join(names[:3], "."), swapSeparators(names[3]), names[4]}, true
}

func (k linkKey) String() string { return k.table + "." + swapSeparators(k.link) + "." + k.setting }

// Matches reports whether a key fits a pattern. Both are spelt as Key returns them.
func Matches(pattern, key string) bool {
	return glob.Match(swapSeparators(pattern), swapSeparators(key))
}

// Matches implements config.Matcher.
func (Kind) Matches(pattern, key string) bool { return Matches(pattern, key) }
