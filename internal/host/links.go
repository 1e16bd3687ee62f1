//go:build linux

package host

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/jsimonetti/rtnetlink/v2"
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

// Links tells links apart, with one socket for any number of them. Its zero value is ready for use.
type Links struct {
	socket *os.File
	boot   string
	memos  map[string]map[string]string
}

func (l *Links) ask(request uint, ifreq *unix.Ifreq) error {
	if l.socket == nil {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return err
		}
		l.socket, l.boot, l.memos = os.NewFile(uintptr(fd), "socket"), BootID(), map[string]map[string]string{}
	}
	return unix.IoctlIfreq(int(l.socket.Fd()), request, ifreq)
}

// Close releases the socket.
func (l *Links) Close() { _ = l.socket.Close() }

// Memo returns what tells a link from others until the next boot, or last if there is no such link.
func (l *Links) Memo(name string, last map[string]string) map[string]string {
	if l.memos[name] == nil {
		ifreq, err := unix.NewIfreq(name)
		if err != nil || l.ask(unix.SIOCGIFINDEX, ifreq) != nil {
			return last
		}
		l.memos[name] = map[string]string{"boot": l.boot, "index": strconv.FormatUint(uint64(ifreq.Uint32()), 10)}
	}
	return l.memos[name]
}

// Name returns the name that a link has now, or the one that it had if it is gone.
func (l *Links) Name(name string, memo map[string]string) string {
	if maps.Equal(l.Memo(name, nil), memo) {
		return name
	}
	index, err := strconv.ParseUint(memo["index"], 10, 32)
	ifreq, _ := unix.NewIfreq("")
	if ifreq.SetUint32(uint32(index)); err != nil || l.ask(unix.SIOCGIFNAME, ifreq) != nil || memo["boot"] != l.boot {
		return name
	}
	clear(l.memos) // More renames may be under way.
	// The ioctl gives a new name before anything can be found by it. Netlink waits until the rename is over.
	if conn, err := rtnetlink.Dial(nil); err == nil {
		defer conn.Close()
		if link, err := conn.Link.Get(uint32(index)); err == nil {
			return link.Attributes.Name
		}
	}
	return ifreq.Name()
}
