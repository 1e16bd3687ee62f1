//go:build linux

package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"keelson.dev/keelson/test/rig"
)

func TestAnOriginalNeverLandsOnAnotherFile(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("mkdir /srv/{late,current,next} /opt/disk; echo precious | tee /opt/disk/x /srv/next/x; echo old > /srv/current/x")
		h.Apply("base", "files: [{path: /srv/late/x, content: mine}, {path: /srv/current/x, content: mine}]")
		h.Sh("mount --bind /opt/disk /srv/late; mv /srv/current /srv/last; ln -s next /srv/current")
		h.Says("keelson apply -f base.yaml", "= file:/srv/late/x", "the path no longer leads to what Keelson changed")
		h.Expect("cat /opt/disk/x /srv/next/x; keelson history 2 --copy /srv/next/x", "minemineprecious")
		h.Expect("keelson delete base >/dev/null; cat /opt/disk/x /srv/next/x", "precious\nprecious")
	})
}

func TestNothingIsWrittenWhereSomeoneElsesDiskShouldBe(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		const mount = "mount --bind /opt/disk /mnt"
		h.Sh("mkdir /opt/disk; echo original > /opt/disk/x; " + mount)
		h.Apply("base", "files: [{path: /mnt/x, content: mine}]")
		h.Refuse("umount /mnt; keelson apply -f base.yaml",
			"base.yaml:5:11: error: file:/mnt/x: it was on the filesystem at /mnt, which is not mounted: mount that, or remove the item and declare it again")
		h.Expect(mount+"; keelson delete base >/dev/null; cat /mnt/x", "original")
		h.Says("keelson apply -f base.yaml; umount /mnt; keelson delete base; test ! -e /mnt/x; keelson history 4 --copy /mnt/x", "= file:/mnt/x", "original")
	})
}

func TestOriginalsFollowALinkThatIsRenamedOrNew(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("ip link add eth0 type veth peer name eth1")
		h.Apply("base", "nics: [{name: eth*, features: {tso: off}}]\nsysctls: {net.ipv4.conf.eth*.arp_ignore: 1, net.ipv4.conf.*.log_martians: 1}")
		h.Sh("ip link set eth0 name eth5; ip link set eth1 name other; ip link add new type veth peer name eth9; keelson apply -f base.yaml")
		const show = "for l in eth5 other eth9; do echo $(ethtool -k $l | grep ^tcp-seg | cut -d: -f2) $(cat /proc/sys/net/ipv4/conf/$l/{arp_ignore,log_martians}); done"
		h.Expect(show, "off 1 1\non 0 1\noff 1 1")
		h.Expect("keelson delete base >/dev/null; "+show, "on 0 0\non 0 0\non 0 0")
	})
}

func TestOriginalsFollowALinkWhoseNameIsUsedAgain(t *testing.T) {
	const (
		globs  = "nics: [{name: e*, features: {tso: off}}]\nsysctls: {net.ipv4.conf.e*.arp_ignore: 2}"
		exact  = "nics: [{name: e1, features: {tso: off}}]\nsysctls: {net.ipv4.conf.e1.arp_ignore: 2, -net.ipv4.conf.e2.arp_ignore: 8}"
		rename = "mv() { ip link set $1 name $2; }; "
		show   = "for l in %s; do echo $(ethtool -k $l | grep ^tcp-seg | cut -d: -f2) $(cat /proc/sys/net/ipv4/conf/$l/arp_ignore); done"
	)
	rig.Run(t, func(h rig.Host) {
		for _, c := range []struct{ spec, change, names string }{
			{globs, "mv e1 x; mv e2 e1; mv x e2", "e2 e1"},
			{globs, "mv e2 e3; mv e1 e2", "e2 e3"},
			{globs, "mv e1 e3; mv e2 e1", "e3 e1"},
			{exact, "mv e1 x; ip link add e1 type veth peer name p1", "x e2"},
			{exact, "mv e1 x; mv e2 e1; mv x e2", "e2 e1"},
		} {
			for _, then := range []string{"true", "keelson apply -f base.yaml", "watch"} {
				h.Sh("ip link add e1 type veth peer name e2; ethtool -K e2 tso off; echo 1 > /proc/sys/net/ipv4/conf/e1/arp_ignore")
				h.Apply("base", c.spec)
				if then == "watch" {
					stop := h.Watch()
					h.Sh("exec 9< /var/lib/keelson/lock; flock 9; " + rename + c.change)
					h.Eventually("keelson status --exit-code >/dev/null && echo in sync", "in sync")
					stop()
				} else {
					h.Sh(rename + c.change + "; " + then)
				}
				h.Equal(c.change+"; "+then, h.Sh("keelson delete base >/dev/null; "+fmt.Sprintf(show, c.names)), "on 1\noff 0")
				h.Sh("ip link del " + strings.Fields(c.names)[0] + "; ip link del p1 || true")
			}
		}
	})
}

func TestSomeoneElsesDirectoryComesBackAsItWasAndStays(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("install -d -m 700 -o " + rig.Other() + " /srv/private")
		original := h.Files()
		h.Apply("base", "files: [{path: /srv/private/x, content: mine}]")
		h.Sh("rm -r /srv/private; keelson apply -f base.yaml; keelson delete base")
		h.Equal("after removal", h.Files(), original)
	})
}

func TestAMountOnTopOfKeelsonsIsNeverTakenForIt(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Apply("base", "mounts: [{path: /mnt, source: tmpfs}]")
		h.Sh("echo data > /mnt/ours")
		h.Config("base", "mounts: [{path: /mnt, source: tmpfs, type: tmpsf}]")
		h.Refuse("keelson apply -f base.yaml", `base.yaml:5:12: error: mount:/mnt: this host has neither a driver nor a mount helper for the type "tmpsf"`)
		h.Says("mount -t tmpfs tmpfs /mnt; echo theirs > /mnt/file; keelson delete base; cat /mnt/file; umount /mnt; cat /mnt/ours", "= mount:/mnt", "theirs\ndata")
	})
}

func TestAMountFailsIfAnotherConfigsFileCannotFollowIt(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Apply("files", "files: [{path: /mnt/a, content: x}]")
		h.Rejects("mounts: [{path: /mnt, source: tmpfs, options: [ro]}]",
			"error: file:/mnt/a: cannot create it: read-only file system: make it writable first, in an apply of its own if Keelson mounts it\n"+
				"Everything was rolled back.")
	})
}

func TestARollbackLeavesOtherConfigsAlone(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("ip link add eth0 type veth peer name eth1")
		h.Apply("a", "drift: Report\nfiles: [{path: /srv/a, content: x}]\nnics: [{name: eth0, features: {gro: on}}]")
		h.Apply("b", "files: [{path: /srv/b, content: x}]")
		h.Expect("echo by hand > /srv/a; ip link del eth0; keelson rollback >/dev/null; ls /srv; cat /srv/a", "a\nby hand")
	})
}
