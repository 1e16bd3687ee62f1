//go:build linux

package file_test

import (
	"testing"

	"golang.org/x/sys/unix"

	"keelson.dev/keelson/test/rig"
)

func TestRemovalRestoresWhatWasFirstThere(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("echo packaged > /etc/packaged; chmod 640 /etc/packaged; touch -d @1000000000.5 /etc/packaged")
		// An access list that lets user 0 read, as setfacl would write it.
		acl := "\x02\x00\x00\x00\x01\x00\x06\x00\xff\xff\xff\xff\x02\x00\x04\x00\x00\x00\x00\x00\x04\x00\x04\x00\xff\xff\xff\xff" +
			"\x10\x00\x04\x00\xff\xff\xff\xff\x20\x00\x00\x00\xff\xff\xff\xff"
		if err := unix.Setxattr("/etc/packaged", "system.posix_acl_access", []byte(acl), 0); err != nil {
			h.Fatal(err)
		}
		original := h.Files()
		h.Apply("base", `files: [{path: /etc/packaged, content: one, mode: "0666"}, {path: /etc/new, content: one}]`)
		h.Apply("base", "files: [{path: /etc/packaged, content: two}, {path: /etc/new, content: two}]")
		h.Expect("stat -c %a /etc/packaged /etc/new; rm /etc/packaged; keelson apply -f base.yaml >/dev/null; stat -c %a /etc/packaged", "640\n644\n640")
		h.Expect("keelson delete base >/dev/null; stat -c %.1Y /etc/packaged", "1000000000.5")
		h.Equal("after removal", h.Files(), original)
	})
}

func TestASymlinkAtThePathNeedsAChoice(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("mkdir /srv/resolve; echo stub > /srv/resolve/stub.conf; ln -s ../srv/resolve/stub.conf /etc/resolv.conf")
		original := h.Files()
		h.Rejects("files: [{path: /etc/resolv.conf, content: mine}]",
			"bad.yaml:5:11: error: file:/etc/resolv.conf: it is a symbolic link to ../srv/resolve/stub.conf: set ifSymlink to Replace the link, or to Follow it")
		const show = "echo $(stat -c %F /etc/resolv.conf) $(cat /etc/resolv.conf) $(cat /srv/resolve/stub.conf)"
		h.Apply("base", "files: [{path: /etc/resolv.conf, content: mine, ifSymlink: Follow}]")
		h.Expect(show, "symbolic link mine mine")
		h.Sh("keelson delete base")
		h.Apply("base", "files: [{path: /etc/resolv.conf, content: mine, ifSymlink: Replace}]")
		h.Expect(show, "regular file mine stub")
		h.Apply("base", "files: [{path: /etc/resolv.conf, content: mine, ifSymlink: Follow}]")
		h.Expect(show+"; keelson delete base >/dev/null", "symbolic link mine mine")
		h.Equal("after removal", h.Files(), original)
	})
}

func TestLinksInSharedFoldersRedirectNothing(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("mkdir -m 777 /home/shared; mkdir /srv/victim; echo precious > /srv/victim/file; ln -s /srv/victim /home/shared/dir; ln -s /srv/victim/file /home/shared/link")
		const why = "is a symbolic link, and a user other than root can write to /home/shared, so it is not followed: name the real path"
		h.Rejects("files: [{path: /home/shared/dir/file, content: x}]", "bad.yaml:5:11: error: file:/home/shared/dir/file: /home/shared/dir "+why)
		h.Rejects("files: [{path: /home/shared/link, content: x, ifSymlink: Follow}]", "bad.yaml:5:11: error: file:/home/shared/link: /home/shared/link "+why)

		// Links that appear once a path is managed are replaced or let go, and never written through.
		h.Apply("base", `files: [{path: /home/shared/a, content: precious, mode: "0666"}, {path: /home/shared/b, content: "precious\n", mode: "0666"},
  {path: /home/shared/sub/file, content: x}]`)
		h.Sh("cd /home/shared; ln -sf /srv/victim/file a; ln -f /srv/victim/file b; keelson apply -f /work/base.yaml")
		h.Sh("cd /home/shared; mv sub moved; ln -s /srv/victim sub; keelson delete base")
		h.Expect("stat -c '%a %h' /srv/victim/file; cat /srv/victim/file", "644 1\nprecious")
	})
}

func TestRootsOwnLinksAreFollowedAndNameOneFile(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("mkdir /srv/real; ln -s real /srv/alias; echo original > /srv/real/file")
		h.Apply("base", "files: [{path: /srv/alias/file, content: mine}]")
		h.Equal("under its other name", h.Apply("base", "files: [{path: /srv/real/file, content: mine}]"), "No changes: 1 resource as declared.")
		h.Sh("mv /srv/real /opt/moved; ln -s /opt/moved /srv/real; keelson apply -f base.yaml")
		h.Expect("keelson delete base >/dev/null; cat /opt/moved/file", "original")
	})
}

func TestNoDataIsDestroyed(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("mkdir /srv/full; touch /srv/full/data /srv/plain; mkfifo /run/pipe; truncate -s 257M /run/large")
		h.Rejects(`
files:
- {path: /srv/full, type: Absent}
- {path: /run/pipe, content: x}
- {path: /run/large, type: Absent}
- {path: /srv/plain/below, content: x}
- {path: /var/lib/keelson/state, content: x}
- {path: /srv/owned, content: x, owner: nobody-here}`, `
bad.yaml:6:5: error: file:/srv/full: it is a directory that holds "data", and Keelson removes only empty ones
bad.yaml:7:5: error: file:/run/pipe: a device, socket or pipe is there, which could not be put back: remove it first
bad.yaml:8:5: error: file:/run/large: the file there is over 256 MiB, too large to keep a copy of: move it away first
bad.yaml:9:5: error: file:/srv/plain: file:/srv/plain/below needs it to be a directory, and it is not
bad.yaml:10:5: error: file:/var/lib/keelson/state: it lies in Keelson's state folder
bad.yaml:11:5: error: file:/srv/owned: this host has no user "nobody-here": create it first, or give a numeric id`)

		h.Apply("base", "files: [{path: /srv/made, type: Directory}, {path: /etc/motd, content: mine}]")
		h.Sh("touch /srv/made/data; echo by hand > /etc/motd")
		h.Expect("keelson delete base; ls /srv/made; keelson history 2 --copy file:/etc/motd", `
= file:/srv/made  (base)
    ! left as it is: it is a directory that holds "data", and Keelson removes only empty ones
- file:/etc/motd  (base)
Applied 2 changes as transaction 2.
data
by hand`)
	})
}

func TestADirectoryGoesWithTheLastItemInIt(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Apply("dir", `files: [{path: /srv/a, type: Directory, mode: "0700"}]`)
		h.Apply("one", "files: [{path: /srv/a/b/one, content: x}]")
		h.Apply("two", "files: [{path: /srv/a/b/two, content: x}]")
		h.Expect("keelson delete dir one >/dev/null; find /srv -printf '%p %m\n'", "/srv 755\n/srv/a 755\n/srv/a/b 755\n/srv/a/b/two 644")
		h.Expect("keelson delete two >/dev/null; find /srv", "/srv")
	})
}

func TestARunningProgramIsReplaced(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("cp /bin/bash /srv/tool")
		h.Config("base", `files: [{path: /srv/tool, content: "#!/bin/sh\necho new\n"}]`)
		h.Expect("/srv/tool -c 'keelson apply -f base.yaml >/dev/null; /srv/tool; keelson delete base >/dev/null; true'; cmp /bin/bash /srv/tool", "new")
	})
}

func TestAFullDiskRollsBack(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("mount -t tmpfs -o size=4k small /mnt; echo old > /mnt/file; echo old > /etc/file")
		h.Rejects("files: [{path: /etc/file, content: new}, {path: /mnt/file, content: new}]",
			"error: bad.yaml:5:44: file:/mnt/file: cannot write it: no space left on device\nEverything was rolled back.")
	})
}

// The kernel has no SELinux policy to ask, so a script stands in for matchpathcon.
func TestANewFileGetsTheLabelOfItsFinalPath(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh(`mount -t tmpfs none /sys/fs; mkdir /sys/fs/selinux; touch /sys/fs/selinux/enforce`)
		h.Config("base", "files: [{path: /etc/ssh/key, content: x}]")
		h.Refuse("keelson apply -f base.yaml", "error: look up SELinux labels: the program matchpathcon is not installed on this host\nEverything was rolled back.")
		h.Write("/sandbox/bin/matchpathcon", "#!/bin/sh\nkind=$3; shift 3; for path; do echo \"$kind$path\" | tee -a /work/asked; done\n")
		h.Sh("chmod +x /sandbox/bin/matchpathcon")
		steps := h.Trace(rig.Fail, 0, "keelson", "apply", "-f", "base.yaml").Steps
		h.Expect("sort asked", "dir/etc/ssh\nfile/etc/ssh/key")
		labelled := 0
		for _, step := range steps {
			if step.Call == "rename" {
				break
			} else if step.Call == "setxattr" {
				labelled++
			}
		}
		if labelled != 2 {
			h.Fatalf("%d paths were labelled before the rename, want 2: %v", labelled, steps)
		}
	})
}
