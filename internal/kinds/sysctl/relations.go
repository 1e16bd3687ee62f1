package sysctl

import (
	"slices"
	"strings"
)

// This file answers, from the table, what a reader of other programs' files needs to know of a key.
// Keys are spelt as Key returns them.

// Unalias returns the one name of a variable that the kernel shows under two.
func Unalias(key string) string { return unalias(key) }

// PathBelowProc returns a key's path below /proc/sys.
func PathBelowProc(key string) string { return swapSeparators(key) }

// Canonical spells a value so that two spellings which the kernel reads alike are equal.
func Canonical(key, value string) string { return canonical(key, value) }

// TakesText reports whether the kernel stores whatever is written to a key.
func TakesText(key string) bool { return formatOf(key) == text }

// IsNumbers reports whether the kernel reads a key's value as a list of integers.
func IsNumbers(key, value string) bool {
	_, ok := integers(value)
	return ok && formatOf(key) == numbers
}

// Paired reports whether a key is one of two for one quantity, and whether writing it zeroes the other.
func Paired(key string) (paired, exclusive bool) {
	p, paired := pairOf(key)
	return paired, p.exclusive
}

// Link returns the link's name in a key such as net.ipv4.conf.eth0.rp_filter, and "" for other keys.
func Link(key string) string {
	k, _ := parseLinkKey(key)
	return k.link
}

// ForwardingKeys returns both names of the switch that turns IPv4 forwarding on for every link.
func ForwardingKeys() []string {
	return []string{ipForward, strings.Replace(sideEffects(ipForward)[0], "*", "all", 1)}
}

// Overwriters returns the other keys whose writing can change a key.
func Overwriters(key string) []string {
	candidates := append(ForwardingKeys(), unalias(key))
	if p, ok := pairOf(key); ok {
		candidates = append(candidates, p.coarse, p.fine)
	}
	if k, ok := parseLinkKey(key); ok {
		k.link = "all"
		candidates = append(candidates, k.String())
	}
	slices.Sort(candidates)
	return slices.DeleteFunc(slices.Compact(candidates), func(other string) bool {
		reaches := slices.ContainsFunc(sideEffects(unalias(other)), func(pattern string) bool { return Matches(pattern, key) })
		return other == key || !reaches && unalias(other) != unalias(key)
	})
}
