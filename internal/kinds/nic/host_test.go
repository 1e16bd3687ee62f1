//go:build linux

package nic_test

import (
	"testing"

	"keelson.dev/keelson/test/rig"
)

func features(card, pattern string) string {
	return "echo $(ethtool -k " + card + " | grep -E '^\\s*(" + pattern + "):' | cut -d: -f2);"
}

func TestSettingsLayerOneByOneUnderAnyName(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("ip link add eth0 type veth peer name eth1")
		h.Apply("base", "nics: [{name: eth*, features: {tso: off, gro: on, rxvlan: off}}]")
		h.Apply("host", "nodeNames: [sandbox]\nnics: [{name: eth*, features: {generic-receive-offload: off}}, {name: eth1, features: {tx-tcp6-segmentation: true}}]")
		const names = "tx-tcp6?-segmentation|generic-receive-offload|rx-vlan-offload"
		h.Expect(features("eth0", names)+features("eth1", names), "off off off off\noff on off off")
		h.Expect("keelson delete host >/dev/null;"+features("eth1", names), "off off on off")
	})
}

func TestWhatACardCannotDo(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("ip link add eth0 type veth peer name eth1")
		h.Apply("equal", "nics: [{name: lo, features: {rx: on, lro: off, ufo: off}}]")
		h.Rejects(`
nics:
- {name: lo, features: {rx: off}}
- {name: eth0, features: {tx-tcp-segmentaton: off}}
- {name: eth1, rings: {rx: 512}}
- {name: eth9, features: {tso: off}}
priority: 1`, `
bad.yaml:6:27: error: nic:lo: rx is fixed on on lo: its driver cannot turn it off
bad.yaml:7:29: error: nic:eth0: this kernel has no feature "tx-tcp-segmentaton": ethtool -k eth0 lists them; did you mean "tx-tcp-segmentation"?
bad.yaml:8:26: error: nic:eth1: its driver has no rings to set
bad.yaml:9:29: error: nic:eth9: this host has no such interface: did you mean eth1? If not, set optional: true to skip it where it is missing`)
		h.Config("bad", "nics: [{name: eth0, features: {tx: off, tso: on}}]")
		h.Says("! keelson apply -f bad.yaml", `features.tx-tcp-segmentation reads back as "off (requested on)" and not "on"`, "Everything was rolled back.")
		h.Expect(features("eth0", "tx-checksumming|tx-tcp-segmentation"), "on on")
	})
}

func TestBroadGlobsTakeOnlyCards(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh(`ip link add eth0 type veth peer name vethab12cd34; ip link add eni0123456789a type veth peer name coredns-a1b2c3
			ip link add eno1 address 02:00:00:00:00:01 type veth peer name eno2`)
		show := ""
		for _, card := range []string{"eth0", "eno1", "eno2", "vethab12cd34", "eni0123456789a", "coredns-a1b2c3", "lo"} {
			show += features(card, "tx-tcp-segmentation")
		}
		for spec, want := range map[string]string{
			`nics: [{name: "*", features: {tso: off}}]`:                             "off off off on on on on",
			"nics: [{name: en*, features: {tso: off}}]\nunmanaged: [nic:eno2]":      "on off on on on on on",
			`nics: [{name: "*", mac: "02-00-00-00-00-01", features: {tso: off}}]`:   "on off on on on on on",
			`nics: [{name: "veth*", driver: veth, features: {tso: off}}]`:           "on on on off on on on",
			`nics: [{name: eth0, driver: e1000, features: {tso: off}}]`:             "on on on on on on on",
			`nics: [{name: eth0, pciAddress: "3b:00.0", features: {tso: "false"}}]`: "on on on on on on on",
		} {
			h.Apply("base", spec)
			h.Equal(spec, h.Sh("echo $("+show+")"), want)
		}
	})
}

func TestACardThatComesBackHasTheRightOriginal(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		const add = "ip link add new0 type veth peer name new1; "
		h.Apply("base", "nics: [{name: eth*, features: {tso: off}}]")
		defer h.Watch()()
		h.Sh(add + "ip link set new0 name eth0")
		h.Eventually(features("eth0", "tx-tcp-segmentation"), "off")

		// As after a boot, it is gone for a while and comes back set up by udev.
		h.Sh("ip link del eth0; keelson apply -f base.yaml; " + add + "ethtool -K new0 tso off; ip link set new0 name eth0; keelson apply -f base.yaml")
		h.Expect("keelson delete base >/dev/null;"+features("eth0", "tx-tcp-segmentation"), "on")
	})
}
