//go:build linux

package mount_test

import (
	"strings"
	"testing"

	"keelson.dev/keelson/test/rig"
)

const mounted = `findmnt -rn -o TARGET,OPTIONS | grep -E '^/(mnt|srv)' | sed -E 's/,(uid|gid)=[0-9]+|,inode64//g' | sort || true`

func TestAChangeOfOptionsKeepsWhatATmpfsHolds(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Apply("base", "mounts: [{path: /srv/t, source: tmpfs, options: [size=1M, noexec, noatime]}]")
		h.Sh("echo data > /srv/t/file")
		h.Apply("base", "mounts: [{path: /srv/t, source: tmpfs, options: [size=2m, mode=700]}]")
		h.Expect(mounted+"; stat -c %a /srv/t; cat /srv/t/file", "/srv/t rw,relatime,size=2048k\n700\ndata")
		h.Apply("base", "mounts: [{path: /srv/t, source: tmpfs}]")
		h.Expect("mount -t tmpfs none /opt; df --output=size /srv/t /opt | uniq | wc -l; stat -c %a /srv/t; cat /srv/t/file", "2\n1777\ndata")
		h.Expect("keelson delete --dry-run base | grep undone", "    ! cannot be undone: what is left in this tmpfs is lost when it is unmounted; it now holds file")
	})
}

func TestATmpfsIsUnmountedOnlyOnceTheRestHasWorked(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Apply("bad", "mounts: [{path: /srv/t, source: tmpfs}]")
		h.Sh("echo data > /srv/t/file")
		h.Rejects("sysctls: {net.ipv4.ip_default_ttl: 300}",
			"error: bad.yaml:5:13: sysctl:net.ipv4.ip_default_ttl: the kernel refuses the value \"300\": invalid argument\nEverything was rolled back.")
	})
}

func TestUnitsAreNamedAndReadAsSystemdDoes(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		for _, path := range []string{"/srv/fast-disk", "/srv/.hidden/a b", "/srv/100%h", "/srv/ü;$(x)'\""} {
			h.Write("path", path)
			h.Apply("base", "mounts: [{source: tmpfs, before: [a.service], after: [b], path: '"+strings.ReplaceAll(path, "'", "''")+"//'}]")
			h.Expect(`unit=$(systemd-escape -p --suffix=mount "$(cat path)"); cd /etc/systemd/system; test -e "local-fs.target.wants/$unit"
				SYSTEMD_LOG_LEVEL=debug systemd-analyze verify --man=no "./$unit" 2>/dev/null | sed -n 's/^\s*Where: //p'`, path)
		}
	})
}

func TestAFailedMountLeavesNoBootConfig(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		before := h.Files()
		h.Config("bad", "mounts: [{path: /mnt/good, source: tmpfs}, {path: /srv/a/b, source: tmpfs, options: [sise=1M]}]")
		h.Says("! keelson apply -f bad.yaml", "bad.yaml:5:46: mount:/srv/a/b: mount: ", "Everything was rolled back.")
		h.Equal("the files", h.Files(), before)
		h.Expect(mounted, "")
	})
}

func TestWhatMountsRefuse(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("mount -t ramfs theirs /mnt; mkdir -m 777 /home/shared; ln -s /opt /home/shared/link")
		h.Rejects(`
mounts:
- {path: /mnt, source: tmpfs}
- {path: /srv/disk, source: LABEL=nowhere}
- {path: /var/lib, source: tmpfs}
- {path: /etc, source: tmpfs}
- {path: /home/shared/link, source: tmpfs}`, `
bad.yaml:6:5: error: mount:/mnt: theirs (ramfs) is mounted there, and not by Keelson: unmount it first, or declare that source
bad.yaml:7:5: error: mount:/srv/disk: its source LABEL=nowhere is not on this host: set optional: true to skip the mount where it is missing
bad.yaml:8:5: error: mount:/var/lib: it would hide Keelson's state folder, or take that with it when it is unmounted
bad.yaml:9:5: error: mount:/etc: it would hide the unit that mounts it at boot
bad.yaml:10:5: error: mount:/home/shared/link: /home/shared/link is a symbolic link, and a user other than root can write to /home/shared, so it is not followed: name the real path`)
		h.Apply("base", "mounts: [{path: /home/shared/own, source: tmpfs, options: [size=1M]}]")
		h.Apply("base", "mounts: [{path: /home/shared/own, source: tmpfs, options: [size=2M]}]")
		h.Refuse("cd /home/shared/own; keelson delete base",
			"error: mount:/home/shared/own: it is in use, and Keelson never unmounts by force: fuser -vm shows by whom\nEverything was rolled back.")
		h.Expect("keelson status --exit-code | tail -n 1; findmnt -no SIZE /home/shared/own | tr -d ' '", "In sync: 1 resource as declared.\n2M")
	})
}

func TestNothingIsWrittenUnderAMissingDisk(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Config("base", "mounts: [{path: /srv/disk, source: 'LABEL=my disk', optional: true}]\nfiles: [{path: /srv/disk/file, content: x}]")
		h.Says("keelson apply -f base.yaml", "note: mount:/srv/disk: optional, and not on this host", "note: file:/srv/disk/file: waits for mount:/srv/disk")
		h.Expect("ls /srv; grep -e ^What -e ^Options /etc/systemd/system/srv-disk.mount", `What=/dev/disk/by-label/my\x20disk`+"\nOptions=nofail")
	})
}

func TestFilesFollowAMountThatComesAndGoes(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("mkdir /srv/app /opt/disk; echo below > /srv/app/conf; echo above > /opt/disk/conf; touch /srv/app/data")
		original := h.Files()
		h.Apply("files", "files: [{path: /srv/app/conf, content: mine}, {path: /srv/app/sub/new, content: mine}]")
		h.Config("mount", "mounts: [{path: /srv/app, source: /opt/disk, type: none, options: [bind]}]")
		h.Says("keelson plan -f mount.yaml", "! hides what is in /srv/app now: conf, data, sub", "(files, after the mounts above it change)")
		h.Expect("keelson apply -f mount.yaml >/dev/null; cat /opt/disk/{conf,sub/new}", "minemine")
		h.Expect("keelson delete mount >/dev/null; cat /opt/disk/conf /srv/app/{conf,sub/new}; ls /opt/disk", "above\nminemineconf")
		h.Sh("keelson apply -f mount.yaml; keelson delete mount files")
		h.Equal("after removal", h.Files(), original)
	})
}

func TestNestedMountsAndBindsOfWhatIsMadeInTheSameRun(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		original := h.Files()
		const spec = `
mounts:
- {path: /mnt/file, source: /srv/outer/inner/file, options: [bind, ro]}
- {path: /mnt/tree, source: /srv/outer, options: [rbind]}
- {path: /srv/outer/inner, source: tmpfs, options: [size=1M, nosuid]}
- {path: /srv/outer, source: tmpfs, options: [size=2M]}
files:
- {path: /srv/outer/inner/file, content: `
		h.Apply("base", spec+"one}")
		h.Expect("cat /mnt/file; findmnt -no VFS-OPTIONS /mnt/file; grep ^Options /etc/systemd/system/mnt-file.mount",
			"onero,nosuid,relatime\nOptions=bind,ro,nosuid,nofail")
		h.Apply("base", spec+"two}")
		h.Expect("cat /mnt/file; keelson delete base >/dev/null; "+mounted, "two")
		h.Equal("after removal", h.Files(), original)
	})
}

func TestAnOverlayIsMountedAgainWhenItsLayersChange(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("mkdir /opt/{a,b,c}; touch /opt/a/1 /opt/b/2 /opt/c/3")
		h.Apply("base", "mounts: [{path: /mnt/o, source: overlay, type: overlay, options: [lowerdir=/opt/a:/opt/b]}]")
		h.Expect("keelson apply -f base.yaml", "No changes: 1 resource as declared.")
		h.Apply("base", "mounts: [{path: /mnt/o, source: overlay, type: overlay, options: [lowerdir=/opt/a:/opt/c]}]")
		h.Expect("ls /mnt/o", "1\n3")
	})
}

func TestAMountTableThatCannotBeReadFailsARemount(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Apply("a", "mounts: [{path: /mnt/a, source: tmpfs, options: [size=1m]}]")
		h.Sh(`printf '#!/bin/sh\nrm $0; mount "$@" && mount -t tmpfs empty /proc\n' > /sandbox/bin/mount; chmod +x /sandbox/bin/mount`)
		h.Config("a", "mounts: [{path: /mnt/a, source: tmpfs, options: [size=2m]}]")
		h.Says("keelson apply -f a.yaml || true; umount /proc", "cannot remount it in place: open /proc/")
	})
}
