package sysctl

import "testing"

func TestKeySpellings(t *testing.T) {
	for typed, want := range map[string]string{
		"vm.swappiness":                       "vm.swappiness",
		"vm/swappiness":                       "vm.swappiness",
		"net/ipv4/conf/bond0.20/rp_filter":    "net.ipv4.conf.bond0/20.rp_filter",
		"net.ipv4.conf.bond0/20.rp_filter":    "net.ipv4.conf.bond0/20.rp_filter",
		"net.ipv4.conf.bond0.20.rp_filter":    "net.ipv4.conf.bond0/20.rp_filter",
		"net.ipv6.neigh.bond0.20.30.locktime": "net.ipv6.neigh.bond0/20/30.locktime",
		"net/ipv4/conf/eth*/rp_filter":        "net.ipv4.conf.eth*.rp_filter",
	} {
		if got, err := (Kind{}).Key(typed); got != want || err != nil {
			t.Errorf("Key(%q) = %q, %v; want %q", typed, got, err, want)
		}
	}
}

func TestNoKeyLeavesProcSysOrItsLine(t *testing.T) {
	for _, typed := range []string{
		"net/../../../etc/passwd", "net.//.//.self.mem", "../sysrq-trigger", "/etc/passwd", "/proc/sys/vm/swappiness", "net..core",
		"net.core.", "vm.a\nkernel.b", "vm.a=1", "vm.a b", "#vm.a", ";vm.a", "-vm.a", `vm.a\`, "swappiness", "net.[.x", "vm.a\u2028",
	} {
		if got, err := (Kind{}).Key(typed); err == nil {
			t.Errorf("Key(%q) = %q, want an error", typed, got)
		}
	}
}

func TestValuesCompareAsTheKernelReadsThem(t *testing.T) {
	for _, c := range [][3]string{
		{"net.ipv4.tcp_wmem", "4096   0x10\t010", "4096 16 8"},
		{"kernel.shmmax", "0xFFFFFFFFFFFFFFFF", "18446744073709551615"},
		{"kernel.panic", "-0x1", "-1"},
		{"kernel.panic", "1_0", "1_0"},
		{"kernel.core_pattern", "|/bin/dump  %p  010", "|/bin/dump  %p  010"},
		{"kernel.hostname", "007", "007"},
		{"net.ipv4.ip_local_reserved_ports", "9100, 8080,8081-8083,8082", "8080-8083,9100"},
		{"net.core.rps_default_mask", "00000000,0000000F", "f"},
	} {
		if got := canonical(c[0], c[1]); got != c[2] {
			t.Errorf("%s = %q reads as %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
