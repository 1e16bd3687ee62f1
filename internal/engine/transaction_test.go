//go:build linux

package engine_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"keelson.dev/keelson/test/rig"
)

func TestMain(m *testing.M) {
	_, _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "40"), flag.Set("rapid.nofailfile", "true")
	rig.Main(m)
}

// TestAnyHistoryEndsInTheOriginals applies, deletes, disturbs and kills at random. Whatever came before,
// the host must be what a fresh apply of the present configs gives, and end as it began.
func TestAnyHistoryEndsInTheOriginals(t *testing.T) {
	pieces := []string{
		"files: [{path: /srv/a/file, content: one}]",
		`files: [{path: /srv/a/file, content: two, mode: "0600"}, {path: /srv/b/c/d, content: deep}]`,
		"files: [{path: /srv/a/file, type: Absent}, {path: /srv/b/e, type: Symlink, target: d}]",
		`files: [{path: /srv/b, type: Directory, mode: "0700"}]`,
		`permissions: [{path: /srv/a/*, mode: "0444"}]`,
		"mounts: [{path: /srv/b, source: /opt/disk, options: [bind]}]",
		"mounts: [{path: /srv/b/c, source: tmpfs, options: [size=1M]}]",
		"sysctls: {net.ipv4.ip_forward: 1, net.core.somaxconn: 5}",
		"sysctls: {net.ipv4.conf.*.forwarding: 0}",
		"unmanaged: [file:/srv/a/file, sysctl:net.core.somaxconn]",
	}
	rig.Run(t, func(h rig.Host) {
		h.Sh("mkdir /srv/a /opt/disk; echo packaged | tee /srv/a/file /opt/disk/e; chmod 640 /srv/a/file; echo 0 > /proc/sys/net/ipv4/ip_forward")
		snapshot := func() string {
			return h.Files() + h.Sh("cd /proc/sys/net; cat core/somaxconn ipv4/conf/*/forwarding; findmnt -rno TARGET | grep /srv || true")
		}
		original := snapshot()
		rapid.Check(h.T, func(t *rapid.T) {
			h.Config("keep", "{}")
			var log []string
			for range rapid.IntRange(1, 6).Draw(t, "steps") {
				n := rapid.IntRange(0, 2).Draw(t, "config")
				name, spec := fmt.Sprint("c", n), rapid.SampledFrom(pieces).Draw(t, "spec")
				h.Config(name, fmt.Sprintf("priority: %d\n%s", n, spec))
				command := rapid.SampledFrom([]string{"apply -f NAME.yaml", "apply -f NAME.yaml", "delete --ignore-not-found NAME"}).Draw(t, "command")
				fault, at := rapid.SampledFrom([]rig.Fault{rig.Kill, rig.Fail}).Draw(t, "fault"), rapid.IntRange(-80, 80).Draw(t, "at")
				trace := h.Trace(fault, at, strings.Fields("keelson "+strings.ReplaceAll(command, "NAME", name))...)
				log = append(log, fmt.Sprintf("%s, %s: %s with a %s at %d\n%s", name, spec, command, fault, at, trace.Output))
			}
			h.Sh("recover; keelson apply -f keep.yaml")
			reached := snapshot()
			h.Sh("keelson apply --prune -f keep.yaml")
			h.Equal("after removal of\n"+strings.Join(log, ""), snapshot(), original)
			if strings.Contains(h.Sh("keelson history | tail -n 1"), "--prune") {
				h.Sh("keelson rollback")
				h.Equal("a fresh apply of\n"+strings.Join(log, ""), snapshot(), reached)
			}
			h.Sh("keelson apply --prune -f keep.yaml; rm -r " + rig.StateDir)
		})
	})
}

func TestTwoRunsNeverInterleave(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		for i := range 8 {
			h.Config(fmt.Sprint("c", i), fmt.Sprintf("priority: %d\nfiles: [{path: /srv/shared, content: c%[1]d}, {path: /srv/own/%[1]d, content: x}]", i))
		}
		h.Expect("for f in c?.yaml; do keelson apply -f $f >/dev/null & done; wait; cat /srv/shared; ls /srv/own | wc -l; keelson history | grep -c committed", "c78\n8")
		h.Expect("flock "+rig.StateDir+"/lock sleep 1.5 & sleep 0.1; keelson delete c{0..7} 2>&1 >/dev/null; ls /srv", "[1s] waiting for another keelson to finish")
	})
}

func TestAnItemThatStopsWorkingDoesNotBlockOtherConfigs(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("ip link add eth0 type veth peer name eth1")
		h.Apply("card", "nics: [{name: eth0, features: {gro: on}}]\nsysctls: {net.ipv4.conf.eth0.arp_ignore: 1}")
		h.Apply("other", "files: [{path: /srv/a, content: x}]")
		h.Says("ip link del eth0; keelson delete other", "- file:/srv/a", "note: nic:eth0 of config card is left as it is: this host has no such interface")
		h.Says("! keelson apply -f card.yaml", "error: nic:eth0: this host has no such interface")
		h.Expect("keelson delete card >/dev/null; ls /etc | grep -c -e udev -e sysctl || true", "0")
	})
}

func TestARepairThatFailsOnTheSideDoesNotBlockOtherConfigs(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("mount -t tmpfs none /mnt")
		h.Apply("stuck", "files: [{path: /mnt/a, content: x}]")
		h.Apply("other", "files: [{path: /srv/a, content: x}]")
		h.Expect("rm /mnt/a; mount -o remount,ro none /mnt; keelson delete other", `
- file:/srv/a  (other)
note: file:/mnt/a of config stuck is left as it is: cannot create it: read-only file system: make it writable first, in an apply of its own if Keelson mounts it
Applied 1 change as transaction 4.`)
	})
}

func TestARecoveryKeepsWhatItOverwrites(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("echo original > /srv/a")
		h.Config("base", "files: [{path: /srv/a, content: mine}]")
		for at := 1; h.Sh("cat /srv/a") != "mine"; at++ {
			h.Sh("rm -rf " + rig.StateDir)
			h.Trace(rig.Kill, at, "keelson", "apply", "-f", "base.yaml")
		}
		h.Says("echo by hand > /srv/a; keelson status", "warning: transaction 1 (apply base) was interrupted")
		h.Expect("recover; cat /srv/a; keelson history 1 --copy /srv/a", "original\nby hand")
	})
}

func TestDamagedStateIsNeverGuessedAt(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		const advice = "restore the state folder from a backup, or move it away to take the host as it is now for the original"
		h.Apply("base", "files: [{path: /srv/a, content: mine}]")
		h.Sh("cp " + rig.StateDir + "/state good; cd " + rig.StateDir + "; truncate -s -1 state")
		h.Refuse("keelson delete base", "error: /var/lib/keelson/state cannot be read: it is cut short or its checksum is wrong: "+advice)
		h.Refuse("rm "+rig.StateDir+"/state; keelson apply -f base.yaml", "error: /var/lib/keelson/state is missing, and with it the originals: "+advice)
		h.Refuse("sed '1s/1/2/' good > "+rig.StateDir+"/state; keelson status",
			"error: /var/lib/keelson/state cannot be read: it has format 2, and this keelson reads format 1: use the keelson that wrote it, or a later one")
		h.Expect("cat /srv/a; cp good "+rig.StateDir+"/state; keelson delete base >/dev/null; ls /srv", "mine")
	})
}

func TestTheHistoryIsBounded(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("head -c 9000 /dev/urandom | tee original > /srv/a")
		for i := range 25 {
			h.Apply("base", fmt.Sprintf("files: [{path: /srv/a, content: v%d}]", i))
		}
		h.Sh("for i in {1..130}; do echo $i > /srv/a; keelson apply -f base.yaml; done")
		h.Expect(`keelson history | grep -c -e yes -e current; keelson history | grep -c 'file:/srv/a'; ls `+rig.StateDir+`/blobs | wc -l`, "20\n100\n21")
		h.Expect("keelson rollback >/dev/null; cat /srv/a; keelson delete base >/dev/null; cmp original /srv/a", "v23")
	})
}
