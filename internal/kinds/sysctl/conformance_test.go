//go:build linux

package sysctl_test

import (
	"testing"

	"keelson.dev/keelson/test/conformance"
	"keelson.dev/keelson/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Case{
		Setup: `
			ip link add bond0.20 type veth peer name eth1
			cd /proc/sys/net
			echo 100 > core/somaxconn; echo 1 2 3 > ipv4/tcp_wmem; echo 0 > ipv4/ip_forward; echo 1 > ipv4/conf/all/accept_redirects
			for f in ipv4/conf/*/rp_filter; do echo 0 > $f; done
			echo 1 > ipv4/conf/eth1/forwarding`,
		First: `
sysctls:
  net.core.somaxconn: 0x400
  net/ipv4/tcp_wmem: 4096  65536 1048576
  net.ipv4.conf.*.rp_filter: 2
  net.ipv4.ip_forward: 1
  -net.ipv4.no_such_key: 1`,
		Second: `
sysctls:
  net.core.somaxconn: 2048
  net.ipv4.conf.bond0/20.rp_filter: 1`,
		Probe: `cd /proc/sys/net; echo $(cat core/somaxconn ipv4/tcp_wmem) / $(cat ipv4/conf/*/rp_filter) / \
			$(cat ipv4/conf/*/forwarding ipv4/conf/all/accept_redirects)`,
		ShowsFirst:  "1024 4096 65536 1048576 / 2 2 2 2 2 / 1 1 1 1 1 0",
		ShowsSecond: "2048 1 2 3 / 0 1 0 0 0 / 0 0 0 1 0 1",
		Drift:       "echo 7 > /proc/sys/net/core/somaxconn; echo 1 > /proc/sys/net/ipv4/conf/eth1/rp_filter; echo x >> /etc/sysctl.d/zz-keelson.conf",
	})
}
