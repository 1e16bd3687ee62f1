//go:build linux

package mount_test

import (
	"testing"

	"keelson.dev/keelson/test/conformance"
	"keelson.dev/keelson/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Case{
		Setup: `
			mkdir /srv/source /mnt/old /mnt/adopted; echo kept > /srv/source/file; echo hidden > /mnt/old/file
			mount -t tmpfs -o size=8M,nosuid,mode=750 other /mnt/adopted; echo data > /mnt/adopted/file`,
		First: `
mounts:
- {path: /mnt/new/fast-disk, source: tmpfs, type: tmpfs, options: [size=1M, noexec, mode=0700]}
- {path: /mnt/old, source: /srv/source, options: [bind, ro]}
- {path: /mnt/adopted, source: tmpfs, type: tmpfs, options: [size=4M]}
files:
- {path: /mnt/new/fast-disk/file, content: inside}`,
		Second: `
mounts:
- {path: /mnt/new/fast-disk, source: tmpfs, type: tmpfs, options: ["size=2M,nodev"]}
- {path: /mnt/old, source: tmpfs, options: [size=3M]}`,
		Probe: `findmnt -rn -o TARGET,OPTIONS | grep ^/mnt | sed -E 's/,(uid|gid|mode)=[0-9]+|,inode64//g' | sort`,
		ShowsFirst: `
/mnt/adopted rw,relatime,size=4096k
/mnt/new/fast-disk rw,noexec,relatime,size=1024k
/mnt/old ro,relatime`,
		ShowsSecond: `
/mnt/adopted rw,nosuid,relatime,size=8192k
/mnt/new/fast-disk rw,nodev,relatime,size=2048k
/mnt/old rw,relatime,size=3072k`,
		Drift: "umount /mnt/new/fast-disk; mount -o remount,bind,rw none /mnt/old; mount -o remount,size=16M,noexec none /mnt/adopted",
	})
}
