//go:build e2e && linux

package node

import (
	"fmt"
	"strconv"
	"strings"

	"keelson.dev/keelson/test/bench/commands"
	"keelson.dev/keelson/test/lab"
	"keelson.dev/keelson/test/rig"
)

const addLinks = `on node1 'for i in {0..199}; do echo link add v$i type veth peer name w$i; done | ip -batch -'`

// runOnNode gives the script a unit: the lab's own shell is outside the node's cgroups, so it cannot give a script item a scope.
func runOnNode(l lab.Lab, input, script string) string {
	l.Write("timed.yaml", input)
	l.Write("timed", script)
	return l.Sh(`on node1 'cat > /root/timed.yaml' < timed.yaml; on node1 'cat > /root/timed; systemd-run -qP --wait --working-directory /root bash -e timed' < timed`)
}

// kinds times every kind that a lab node can run.
func kinds(l lab.Lab) {
	l.Sh(addLinks)
	l.Sh(`on node1 'mkdir /srv/found; touch /srv/found/{0..199}
		mkdir -p /srv/repos/{0..199}; for dir in /srv/repos/*; do touch $dir/Packages; done'`)
	installed := strings.Fields(l.Sh(`on node1 'dpkg-query -W -f "\${Package}\n"'`))
	kind := func(id, field, list, item string) commands.Kind {
		return commands.Kind{ID: id, Field: field, List: list, Item: commands.Numbered(item)}
	}
	commands.Time(l.T, func(config, script string) string { return runOnNode(l, config, script) },
		kind("file:/srv/made/0", "files", "[%s]", "{path: /srv/made/%d, content: text}"),
		kind("permission:/srv/found/0", "permissions", "[%s]", `{path: /srv/found/%d, mode: "0600", owner: daemon}`),
		kind("mount:/mnt/0", "mounts", "[%s]", "{path: /mnt/%d, source: tmpfs}"),
		kind("sysctl:net.ipv4.conf.v0.arp_ignore", "sysctls", "{%s}", "net.ipv4.conf.v%d.arp_ignore: 1"),
		kind("sysfs:/sys/class/net/v0/mtu", "sysfs", "{%s}", "/sys/class/net/v%d/mtu: 1400"),
		kind("nic:v0", "nics", "[%s]", "{name: v%d, features: {tso: off}}"),
		kind("limit:u0/soft/nofile", "limits", "[%s]", "{domain: u%d, type: soft, item: nofile, value: 512}"),
		kind("user:u0", "users", "[%s]", "{name: u%d, sudo: true, onRemoval: Delete}"),
		kind("unit:u0", "units", "[%s]", `{name: u%d, content: "[Service]\nExecStart=/bin/sleep 999\n[Install]\nWantedBy=multi-user.target\n", enabled: true, state: Started}`),
		kind("script:s0", "scripts", "[%s]", `{name: s%d, run: "true", undo: "true"}`),
		kind("healthCheck:c0", "healthChecks", "[%s]", `{name: c%d, tcp: "127.0.0.1:10248"}`),
		kind("repository:r0", "repositories", "[%s]", `{name: r%d, apt: {url: "file:/srv/repos/%[1]d", suites: [./]}, unsigned: true}`),
		commands.Kind{ID: "package:" + installed[0], Field: "packages", List: "[%s]", Many: len(installed), Item: func(i int) string { return "{name: " + installed[i] + "}" }},
		commands.Kind{ID: "certificateAuthority:a0", Field: "certificateAuthorities", List: "[%s]", Item: func(i int) string {
			return fmt.Sprintf("{name: a%d, content: %s}", i, rig.Authority(strconv.Itoa(i)))
		}},
		kind("containerRuntime:registries.r0.example.com", "containerRuntime", "{registries: [%s]}", `{name: r%d.example.com, mirrors: [{url: "https://mirror.example.com"}]}`),
		kind("kubelet:systemReserved.memory", "kubelet", "{systemReserved: {memory: 1Mi}, staticPodURLHeader: {%s}}", "X-%d: [a]"),
	)
	l.Sh(`on node1 'for i in {0..199}; do echo link del v$i; done | ip -batch -'`)
}

// others times the commands that do not depend on the kinds.
func others(l lab.Lab) {
	const butane = "variant: fcos\nversion: 1.5.0\nstorage:\n files:\n"
	const machineConfig = "apiVersion: machineconfiguration.openshift.io/v1\nkind: MachineConfig\nmetadata: {name: m, labels: {machineconfiguration.openshift.io/role: worker}}\n" +
		"spec:\n config:\n  ignition: {version: 3.2.0}\n  storage:\n   files:\n"
	l.Log("version, pause, resume:", runOnNode(l, "", commands.Timed+"timed version; timed pause; timed resume"))
	for _, format := range [][3]string{
		{"sysctl", "", "net.ipv4.conf.v%d.arp_ignore = 1\n"},
		{"divingbell", "conf:\n sysctl:\n", "  net.ipv4.conf.v%d.arp_ignore: 1\n"},
		{"machineconfig", machineConfig, "   - {path: /etc/made/%d, mode: 420, overwrite: true, contents: {source: 'data:,text'}}\n"},
		{"butane", butane, " - {path: /etc/made/%d, contents: {inline: text}}\n"},
	} {
		for _, size := range []int{5, 5000} {
			var input strings.Builder
			for i := range size {
				fmt.Fprintf(&input, format[2], i)
			}
			l.Logf("import %s, %d items: %s", format[0], size, runOnNode(l, format[1]+input.String(), commands.Timed+"timed import "+format[0]+" timed.yaml"))
		}
	}
}
