//go:build linux

package unit_test

import (
	"strings"
	"testing"

	"keelson.dev/keelson/test/rig"
)

const links = `cd /etc/systemd/system; find . -type l -printf '%P %l\n' | sed 's, .*/, ,' | sort`

// Every unit that this machine's distribution ships is enabled by systemctl and by Keelson, with the same links.
func TestEnablingMakesTheLinksThatSystemctlMakes(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		names := h.Sh(`mkdir -p /etc/systemd/system; cd /usr/lib/systemd/system
			find . -maxdepth 1 -type f \( -name '*.service' -o -name '*.socket' -o -name '*.timer' \) -printf '%P\n' | sort |
				xargs grep -l '^\[Install\]' | sed 's/@\./@one./' | grep -v '^getty@'; echo getty@.service`)
		units := strings.Fields(names)
		if len(units) < 5 {
			h.Fatalf("too few units to compare: %v", units)
		}
		h.Sh("systemctl -q enable " + strings.Join(units, " "))
		want := h.Sh(links)
		h.Says("echo '{apiVersion: keelson.dev/v1, kind: NodeConfig, metadata: {name: a}, spec: {units: [{enabled: true, name: "+
			strings.Join(units, "}, {enabled: true, name: ")+"}]}}' > on.yaml; keelson plan -f on.yaml", "No changes")
		h.Sh("sed s/true/false/g on.yaml | keelson apply -f -")
		h.Expect(links, "")
		h.Sh("keelson delete a")
		h.Expect(links, want)
		h.Sh("rm -r /etc/systemd/system/*; keelson apply -f on.yaml")
		h.Expect(links, want)
	})
}

func TestLinksFromAFormerInstallSectionGo(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh(vendor)
		h.Apply("a", `units: [{name: unwanted, enabled: true, content: "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=timers.target\n"}]`)
		h.Expect(links, "timers.target.wants/unwanted.service unwanted.service")
		h.Apply("a", `units: [{name: unwanted, enabled: true, dropIns: {when: "[Install]\nWantedBy=\nWantedBy=a-%N.target\n"}}]`)
		h.Expect(links, "a-unwanted.target.wants/unwanted.service unwanted.service\nmulti-user.target.wants/unwanted.service unwanted.service")
		h.Sh("keelson delete a")
		h.Expect(links+"; ls", "multi-user.target.wants/unwanted.service unwanted.service\nmulti-user.target.wants")
	})
}

func TestAUnitsOwnWordBeatsAlso(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh(vendor)
		h.Apply("a", `units: [{name: vendor, enabled: true}]`)
		h.Expect("systemctl is-enabled vendor vendor-helper other-name", "enabled\nenabled\nalias")
		h.Apply("b", `units: [{name: vendor-helper, enabled: false}]`)
		h.Expect("systemctl is-enabled vendor vendor-helper", "enabled\ndisabled")
	})
}

func TestDropInsLayerKeyByKey(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh(vendor)
		h.Apply("a", `units: [{name: vendor, enabled: true, dropIns: {one: "[Service]\nNice=1\n", two: "[Service]\nNice=2\n"}}]`)
		h.Apply("b", `{priority: 1, units: [{name: vendor.service, dropIns: {two.conf: "[Service]\nNice=3\n"}}]}`)
		h.Expect("systemctl is-enabled vendor; grep -h Nice /etc/systemd/system/vendor.service.d/*", "enabled\nNice=1\nNice=3")
	})
}

func TestAMaskIsLiftedOnlyWhenAsked(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh(vendor + "; systemctl -q mask vendor")
		h.Rejects(`units: [{name: vendor, enabled: true}]`, "bad.yaml:5:11: error: unit:vendor.service: it is masked on this host: add masked: false to lift that")
		h.Apply("a", `units: [{name: vendor, enabled: true, masked: false}]`)
		h.Expect("systemctl is-enabled vendor; keelson delete a >/dev/null; systemctl is-enabled vendor || true", "enabled\nmasked")
	})
}

func TestWhatTheHostCannotDoIsRefused(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh(vendor + "; systemctl -q enable vendor")
		const at = "bad.yaml:5:11: error: unit:"
		h.Rejects(`units: [{name: nothing, enabled: true}]`, at+"nothing.service: this host has no such unit: give its content, install its package, or mark it optional")
		h.Rejects(`units: [{name: other-name, enabled: false}]`, at+"other-name.service: it is another name of vendor.service, and only that can be enabled or disabled")
		h.Rejects(`units: [{name: worker@, enabled: true}]`, at+"worker@.service: it is a template with no DefaultInstance: enable an instance, such as worker@one.service")
		h.Rejects(`units: [{name: own, enabled: true, content: "[Service]\nExecStart=/bin/true"}]`,
			at+"own.service: nothing would start it at boot: give it an [Install] section with a line such as WantedBy=multi-user.target")
		h.Rejects(`units: [{name: vendor, state: Started}]`,
			at+"vendor.service: systemd is not running, so no unit can be started or stopped: leave out state, or mark the unit optional")
		h.Says(`echo '{apiVersion: keelson.dev/v1, kind: NodeConfig, metadata: {name: a}, spec: {units: [
			{name: nothing, enabled: true, optional: true}, {name: gone, enabled: false}]}}' | keelson apply -f -`,
			"note: unit:nothing.service: optional, and not on this host", "No changes")
	})
}

func TestAUnitFromFilesCanBeEnabled(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Apply("a", `
files: [{path: /etc/systemd/system/own.service, template: "[Service]\nExecStart=/bin/echo {{ .Node.Name }}\n[Install]\nWantedBy=multi-user.target\n"}]
units: [{name: own, enabled: true}]`)
		h.Expect("systemctl is-enabled own", "enabled")
	})
}

func TestWhatWouldHaveNoEffectIsNamed(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh(vendor + "\n" + withSystemd + "; mkdir sysinit.target.wants; ln -s ../static.service sysinit.target.wants")
		h.Config("a", `units: [{name: static, enabled: false},
  {name: vendor, dropIns: {a: "[Service]\nLimitNOFLIE=5\nExecStartPre=/bin/true\nNice=1\nX-Own=1\n[service]\nNice=2\nUser=a\n[Timer]\nOnCalendar=daily\n[X-Own]\nA=1\n"}}]`)
		h.Expect("keelson plan -f a.yaml 2>&1 | sed -n 's/^note: //p' | sort", `
unit:static.service: its package makes sysinit.target start it, which enabled cannot change: use masked
unit:vendor.service: this host's systemd ignores LimitNOFLIE in [Service]: did you mean LimitNOFILE?
unit:vendor.service: this host's systemd ignores [Timer]
unit:vendor.service: this host's systemd ignores [service]: did you mean Service?`)
	})
}

func TestAPortableServiceIsFound(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh(`for top in etc run; do mkdir -p /$top/systemd/system.attached
			printf '[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n' > /$top/systemd/system.attached/in-$top.service; done`)
		h.Apply("a", "units: [{name: in-etc, enabled: true}, {name: in-run, enabled: true}]")
		h.Expect("systemctl is-enabled in-etc in-run", "enabled\nenabled")
	})
}
