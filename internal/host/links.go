//go:build linux

package host

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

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

func linkRequest(request uint, ifreq *unix.Ifreq) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.IoctlIfreq(fd, request, ifreq)
}

// LinkMemo returns what tells a link from others until the next boot, or last if there is no such link.
func LinkMemo(name string, last map[string]string) map[string]string {
	ifreq, err := unix.NewIfreq(name)
	if err != nil || linkRequest(unix.SIOCGIFINDEX, ifreq) != nil {
		return last
	}
	return map[string]string{"boot": BootID(), "index": strconv.FormatUint(uint64(ifreq.Uint32()), 10)}
}

// LinkName returns the name that a link has now, or the one that it had if it is gone.
func LinkName(name string, memo map[string]string) string {
	index, err := strconv.ParseUint(memo["index"], 10, 32)
	ifreq, _ := unix.NewIfreq("")
	if ifreq.SetUint32(uint32(index)); err != nil || memo["boot"] != BootID() || linkRequest(unix.SIOCGIFNAME, ifreq) != nil {
		return name
	}
	return ifreq.Name()
}
