//go:build linux

package host

import (
	"slices"
	"strings"

	"keelson.dev/keelson/internal/glob"
)

// podLinks are the names that network plugins give the host's end of a pod's veth pair: the bridge
// plugin and Docker, Calico, Cilium, and those of AWS, Azure and Google.
func podLinks() []string {
	const hex = "[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]*"
	return []string{"veth" + hex, "cali" + hex, "lxc" + hex, "lxc_health*", "eni" + hex, "azv" + hex, "gke" + hex}
}

// PodLinksIn returns the patterns of pods' links that a glob could take in by accident: those whose
// start it leaves open. The glob must skip them, because their settings are the network plugin's.
func PodLinksIn(pattern string) []string {
	start := glob.Prefix(pattern)
	return slices.DeleteFunc(podLinks(), func(pods string) bool {
		prefix := strings.TrimSuffix(glob.Prefix(pods), "_health")
		return start == pattern || start == prefix || !strings.HasPrefix(prefix, start)
	})
}

// MatchLink reports whether a link's name fits a pattern and is not a pod's link caught by accident.
func MatchLink(pattern, name string) bool {
	return glob.Match(pattern, name) && !slices.ContainsFunc(PodLinksIn(pattern), func(pods string) bool { return glob.Match(pods, name) })
}
