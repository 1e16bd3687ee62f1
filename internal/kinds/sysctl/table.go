package sysctl

import (
	"strconv"
	"strings"
)

// This file is the table of keys that are not plain, independent numbers.

const ipForward = "net.ipv4.ip_forward"

func formatOf(key string) format {
	switch key {
	case "kernel.hostname", "kernel.domainname", "kernel.core_pattern", "kernel.modprobe", "kernel.poweroff_cmd", "kernel.hotplug":
		return text
	case "net.ipv4.ip_local_reserved_ports", "kernel.watchdog_cpumask":
		return ranges
	case "net.core.flow_limit_cpu_bitmap", "net.core.rps_default_mask":
		return cpuMask
	}
	return numbers
}

// IsAction reports whether writing a key does something once, and stores nothing.
func IsAction(key string) bool {
	switch key {
	case "vm.drop_caches", "vm.compact_memory", "vm.stat_refresh", "net.ipv4.route.flush", "net.ipv6.route.flush":
		return true
	}
	return false
}

// unalias returns the one name of a variable that the kernel shows under two.
func unalias(key string) string {
	switch key {
	case "net.ipv4.conf.all.forwarding":
		return ipForward
	case "net.nf_conntrack_max":
		return "net.netfilter.nf_conntrack_max"
	}
	return key
}

// pair is two keys for one quantity. Writing either changes the other.
type pair struct {
	coarse, fine string
	// exclusive says that writing one zeroes the other, and not that it is the same in other units.
	exclusive bool
}

func pairOf(key string) (pair, bool) {
	dir := key[:strings.LastIndex(key, ".")+1]
	pairs := []pair{
		{"vm.dirty_ratio", "vm.dirty_bytes", true},
		{"vm.dirty_background_ratio", "vm.dirty_background_bytes", true},
		{"vm.overcommit_ratio", "vm.overcommit_kbytes", true},
	}
	if strings.Contains(dir, ".neigh.") {
		pairs = []pair{
			{dir + "unres_qlen", dir + "unres_qlen_bytes", false},
			{dir + "retrans_time", dir + "retrans_time_ms", false},
			{dir + "base_reachable_time", dir + "base_reachable_time_ms", false},
		}
	}
	for _, p := range pairs {
		if key == p.coarse || key == p.fine {
			return p, true
		}
	}
	return pair{}, false
}

// sideEffects returns patterns for the other keys that writing a key overwrites.
func sideEffects(key string) []string {
	if p, ok := pairOf(key); ok {
		return []string{p.coarse, p.fine}
	}
	switch key {
	case ipForward:
		return []string{"net.ipv4.conf.*.forwarding", "net.ipv4.conf.all.accept_redirects"}
	case "net.ipv6.conf.all.forwarding", "net.ipv6.conf.all.disable_ipv6", "net.ipv6.conf.all.addr_gen_mode",
		"net.ipv6.conf.all.ignore_routes_with_linkdown":
		return []string{strings.Replace(key, ".all.", ".*.", 1)}
	}
	return nil
}

// groupOf names the keys that can change each other. Beside the side effects above, an IPv4 default
// is copied to every link that has never been given a value of its own.
func groupOf(key string) string {
	if p, ok := pairOf(key); ok {
		key = p.coarse
	}
	k, isLink := parseLinkKey(key)
	switch {
	case key == ipForward, k.table == "net.ipv4.conf" && (k.setting == "forwarding" || k.setting == "accept_redirects"):
		return ipForward
	case isLink:
		return k.table + "." + k.setting
	}
	return key
}

// phase orders writes, so that a key comes after those that would overwrite it or that bound it.
func phase(key, value string) int {
	const defaultFragmentLimit = 4 << 20
	k, _ := parseLinkKey(key)
	order := 4
	switch number, _ := strconv.Atoi(value); {
	case unalias(key) == ipForward, k.link == "all", key == "net.ipv4.ip_unprivileged_port_start" && number <= 32768:
		order = 0
	case strings.HasSuffix(key, "_low_thresh") && number < defaultFragmentLimit, k.link == "default":
		order = 2
	}
	if p, ok := pairOf(key); ok && (p.exclusive && value == "0" || !p.exclusive && key == p.fine) {
		order++
	}
	return order
}

// locks reports whether the kernel refuses to change a key again once it has this value.
func locks(key, value string) bool {
	switch key {
	case "kernel.modules_disabled", "kernel.kexec_load_disabled", "kernel.unprivileged_bpf_disabled":
		return value == "1"
	case "kernel.yama.ptrace_scope":
		return value == "3"
	}
	return false
}

// clusterNeeds reports whether pods lose their network when a key goes back to 0.
func clusterNeeds(key string) bool {
	switch key {
	case ipForward, "net.ipv6.conf.all.forwarding", "net.bridge.bridge-nf-call-iptables", "net.bridge.bridge-nf-call-ip6tables":
		return true
	}
	return false
}

// rivalFor names a program that is known to write a key.
func rivalFor(key string) string {
	switch unalias(key) {
	case "net.netfilter.nf_conntrack_max", "net.netfilter.nf_conntrack_tcp_timeout_established", "net.netfilter.nf_conntrack_tcp_timeout_close_wait":
		return "kube-proxy"
	}
	return ""
}

// moduleFor names the kernel module that brings a key.
func moduleFor(key string) string {
	for _, m := range [][2]string{
		{"net.netfilter.nf_conntrack_", "nf_conntrack"}, {"net.bridge.", "br_netfilter"}, {"net.ipv4.vs.", "ip_vs"},
		{"net.sctp.", "sctp"}, {"net.mpls.", "mpls_router"}, {"sunrpc.", "sunrpc"}, {"fs.xfs.", "xfs"},
	} {
		if strings.HasPrefix(unalias(key), m[0]) {
			return m[1]
		}
	}
	return ""
}
