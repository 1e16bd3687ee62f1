//go:build linux

package user_test

import (
	"fmt"
	"strings"
	"testing"

	"keelson.dev/keelson/test/rig"
)

func TestAUserIsMadeLockedAndUnlocked(t *testing.T) {
	withHomes(t, func(h rig.Host) {
		spec := "users: [{name: first.last, groups: [adm, crew], sudo: true, sshKeys: ['" + key1 + "']}]\nfiles: [{path: /srv/own, content: x, owner: first.last, group: crew}]"
		h.Config("base", spec)
		h.Expect("keelson plan -f base.yaml", `
+ user:@crew  group, gid 999  (group)
+ user:first.last  user, groups.adm yes, groups.crew yes, home /home/first.last, shell /bin/bash, uid 1000  (base)
    ! SSH keys: SHA256:sgAi1t9/flED
+ file:/etc/sudoers.d/zz-keelson-first+last  file, mode 0440  (base, for user:first.last)
    @@ -0,0 +1,2 @@
    +# Written by Keelson, which undoes edits to this file.
    +first.last ALL=(ALL:ALL) NOPASSWD: ALL
~ file:/srv/own  (base, after user:@crew)

Plan: 3 to create, 1 to update. Disruption: none.`)
		h.Sh("keelson apply -f base.yaml; pwck -rq; grpck -r; visudo -cqf /etc/sudoers.d/*")
		h.Expect(`id first.last; getent shadow first.last | cut -d: -f2,4-; cat /etc/subuid; tail -qn1 /etc/sudoers.d/*
			find /home/first.last /etc/sudoers.d/* /srv/own -printf '%p %m %u:%g\n' | sort; ssh-keygen -lf ~first.last/.ssh/authorized_keys | cut -c5-23`, `
uid=1000(first.last) gid=1000(first.last) groups=1000(first.last),4(adm),999(crew)
*::::::
first.last:100000:65536
first.last ALL=(ALL:ALL) NOPASSWD: ALL
/etc/sudoers.d/zz-keelson-first+last 440 root:root
/home/first.last 700 first.last:first.last
/home/first.last/.profile 644 first.last:first.last
/home/first.last/.ssh 700 first.last:first.last
/home/first.last/.ssh/authorized_keys 600 first.last:first.last
/srv/own 644 first.last:crew
SHA256:sgAi1t9/flED`)
		h.Sh("PATH=/nowhere /sandbox/bin/keelson apply -f base.yaml; sed -i 's,^first.last:\\*,first.last:own,' /etc/shadow; touch ~first.last/work")
		h.Expect("keelson delete base", `
- file:/srv/own  (base)
- file:/home/first.last/.ssh/authorized_keys  (base, for user:first.last)
- file:/home/first.last/.ssh  (base, for user:first.last)
- file:/etc/sudoers.d/zz-keelson-first+last  (base, for user:first.last)
- user:@crew  (base, for user:first.last)
< user:first.last  groups.adm yes → no, groups.crew yes → no, User → Locked  (base)
    ! can no longer log in; its uid and home are kept
Applied 6 changes as transaction 2.`)
		h.Expect("id first.last; getent shadow first.last | cut -d: -f2,8; passwd -S first.last | cut -d' ' -f2; ls -A /etc/sudoers.d ~first.last; pwck -rq; grpck -r",
			"uid=1000(first.last) gid=1000(first.last) groups=1000(first.last)\n!keelson!own:1\nL\n/etc/sudoers.d:\n\n/home/first.last:\n.profile\nwork")

		h.Apply("other", "users: [{name: other}]")
		h.Expect("keelson apply -f base.yaml >/dev/null; id -u first.last; id -u other; getent shadow first.last | cut -d: -f2,8", "1000\n1001\nown:")
		h.Expect("keelson delete base >/dev/null; getent shadow first.last | cut -d: -f2,8", "!keelson!own:1")

		h.Apply("base", "users: [{name: first.last, onRemoval: Delete}]")
		h.Expect("keelson delete base", `
- user:first.last  (base)
    ! cannot be undone: its home /home/first.last is deleted with all that is in it, such as "work"
Applied 1 change as transaction 7.`)
		h.Expect("ls /home; cat /etc/{passwd,shadow,group,gshadow,subuid,subgid} | grep -c first.last || true", "other\n0")
	})
}

func TestAUserThatWasThereGetsBackWhatItHad(t *testing.T) {
	withHomes(t, func(h rig.Host) {
		h.Sh(`groupadd staff; useradd -m -d /srv/old -G staff,adm -s /bin/sh -p '` + hash1 + `' old; chage -d 100 old; mkdir /srv/old/.ssh; echo own > /srv/old/.ssh/authorized_keys`)
		before := h.Files()
		h.Apply("base", "users: [{name: old, onRemoval: Delete}]")
		h.Equal("with every field omitted", h.Files(), before)
		h.Apply("base", "users: [{name: old, onRemoval: Delete, groups: [adm, daemon], primaryGroup: crew, comment: Old, passwordHash: '*', sshKeys: []}]")
		h.Expect("id -Gn old; getent shadow old | cut -d: -f2; grep -vc '^#' /srv/old/.ssh/authorized_keys || true", "crew daemon adm staff\n*\n0")
		h.Sh("keelson delete base")
		h.Equal("after removal", h.Files(), before)
	})
}

func TestARolledBackCreationLeavesNothing(t *testing.T) {
	withHomes(t, func(h rig.Host) {
		h.Sh("mkdir -p /etc/skel/.config/app; ln -s .profile /etc/skel/.link")
		before := h.Files()
		h.Config("bad", "users: [{name: new, home: /srv/a/b/new, groups: [crew], sudo: true, sshKeys: ['"+key1+"']}]\n"+
			"healthChecks: [{name: fails, command: [sh, -c, 'test ! -L /srv/a/b/new/.link'], timeout: 1s}]")
		h.Says("! keelson apply -f bad.yaml", "Everything was rolled back.")
		h.Equal("after the rollback", h.Files(), before)
	})
}

func TestDeletionSparesWhatIsNotTheUsersAlone(t *testing.T) {
	withHomes(t, func(h rig.Host) {
		h.Sh("mkdir /home/found /srv/precious; touch /srv/precious/data /home/found/data; chown 1234 /home/found")
		h.Apply("base", "users: [{name: found, onRemoval: Delete}, {name: linked, onRemoval: Delete}, {name: mounted, onRemoval: Delete}, {name: swapped, onRemoval: Delete}]")
		h.Sh(`ln -s /srv/precious /home/linked/link; mkdir /home/mounted/m; mount --bind /srv/precious /home/mounted/m; userdel swapped; useradd -M -u 2000 swapped`)
		h.Sh("chmod 750 /home/linked; rm /home/linked/.profile")
		before := h.Files()
		h.Expect(`id -u found; setpriv --reuid linked sleep 30 & until [ $(stat -c %U /proc/$!) = linked ]; do :; done
			keelson delete base 2>&1 | sed "s/$!/N/" || kill $!; wait`, `
1234
error: user:linked: it still runs the process N, so it cannot be deleted: end that, or set onRemoval: Lock
Everything was rolled back.`)
		h.Equal("after a deletion that failed", h.Files(), before)
		h.Expect("keelson delete base", `
- user:found  (base)
    ! its home /home/found is kept, because Keelson did not make it
- user:mounted  (base)
    ! its home /home/mounted is kept, because something is mounted in it
- user:linked  (base)
    ! cannot be undone: its home /home/linked is deleted with all that is in it, such as "link"
Applied 3 changes as transaction 3.`)
		h.Expect("ls /home /srv/precious /home/found; getent shadow swapped | cut -d: -f2,8", "/home:\nfound\nmounted\nswapped\n\n/home/found:\ndata\n\n/srv/precious:\ndata\n!:")
	})
}

func TestADeletedUserComesBackWithItsUID(t *testing.T) {
	withHomes(t, func(h rig.Host) {
		h.Apply("base", "users: [{name: a, sshKeys: ['"+key1+"']}, {name: b, groups: [a]}]")
		defer h.Watch()()
		h.Sh("userdel a 2>/dev/null")
		h.Eventually("id a; id -Gn b; grep -c ssh-ed25519 /home/a/.ssh/authorized_keys", "uid=1000(a) gid=1000(a) groups=1000(a)\nb a\n1")
	})
}

func TestKeysAreNotWrittenThroughAUsersLink(t *testing.T) {
	withHomes(t, func(h rig.Host) {
		h.Sh("useradd -m old; mkdir /srv/target; echo precious > /srv/target/file; ln -s /srv/target /home/old/.ssh")
		spec := "users: [{name: old, sshKeys: ['" + key1 + "']}]"
		h.Rejects(spec, `bad.yaml:5:11: error: user:old: the way to /home/old/.ssh/authorized_keys leads through a symbolic link that a user other than root could have made, so no key is written: remove the link`)
		h.Sh("rm /home/old/.ssh; mkdir /home/old/.ssh; ln -s /srv/target/file /home/old/.ssh/authorized_keys")
		h.Apply("base", spec)
		h.Expect("stat -c '%U %F' /home/old/.ssh/authorized_keys /srv/target/file; cat /srv/target/file", "old regular file\nroot regular file\nprecious")

		// Nor does a link keep a user from being locked.
		h.Apply("new", "users: [{name: new, sshKeys: ['"+key1+"']}]")
		h.Sh("rm -r /home/new/.ssh; ln -s /srv/target /home/new/.ssh; touch /srv/target/authorized_keys; keelson delete new")
		h.Expect("getent shadow new | cut -d: -f2,8; ls /srv/target", "!keelson!*:1\nauthorized_keys\nfile")
	})
}

func TestKeysGoWhereSSHDReadsThem(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh(`mkdir -p /etc/ssh/sshd_config.d; printf 'Include sshd_config.d/*.conf\nAuthorizedKeysFile none\n' > /etc/ssh/sshd_config`)
		spec := `users: [{name: daemon, sshKeys: ['from="10.0.0.1",command="echo \"a b\"" ` + key1 + `']}]`
		h.Rejects(spec, `bad.yaml:5:11: error: user:daemon: sshd reads no file of keys for each user: its AuthorizedKeysFile is none`)
		h.Sh("echo 'authorizedkeysfile /etc/ssh/keys/%u' > /etc/ssh/sshd_config.d/a.conf")
		h.Apply("base", spec)
		h.Expect("stat -c '%a %U' /etc/ssh/keys/daemon; ssh-keygen -lf /etc/ssh/keys/daemon | cut -c5-23", "644 root\nSHA256:sgAi1t9/flED")
	})
}

func TestAHomeWaitsForItsMount(t *testing.T) {
	withHomes(t, func(h rig.Host) {
		h.Apply("base", "mounts: [{path: /srv/homes, source: tmpfs, options: [mode=755]}]\nusers: [{name: a, home: /srv/homes/a, sshKeys: ['"+key1+"']}]")
		h.Expect("findmnt -no TARGET -T /srv/homes/a/.ssh/authorized_keys; keelson delete base >/dev/null; ls /srv", "/srv/homes")
	})
}

func TestHashesAreNeverShown(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		secret := func(value string) {
			h.Write("secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: \""+value+"\"}}")
		}
		h.Config("base", "users: [{name: root, passwordHashFrom: {secretKeyRef: {name: s, key: k}}}, {name: daemon, passwordHash: '"+hash1+"'}]")
		secret("hunter2")
		h.Refuse("keelson apply -f base.yaml -f secret.yaml", `
base.yaml:5:11: error: user:root: the key k of Secret/s does not hold a password hash
  hint: make one with mkpasswd or openssl passwd -6, or write "*" for no password login`)
		secret("")
		h.Refuse("keelson apply -f base.yaml -f secret.yaml", `base.yaml:5:11: error: user:root: the key k of Secret/s does not hold a password hash`)
		secret(hash2 + `\n`)
		said := h.Sh(`for o in "" "-o json"; do keelson plan $o -f base.yaml -f secret.yaml; done; keelson apply -f base.yaml -f secret.yaml
			getent shadow root | cut -d: -f2 > set; keelson apply -f base.yaml >/dev/null
			for o in "" "-o json"; do keelson explain $o user:root; keelson explain $o user:daemon; done; keelson delete base
			for o in "" "-o json"; do keelson history $o; keelson history $o 1; keelson history $o 2; done`)
		if h.Expect("cat set", hash2); strings.Contains(said, "abcdefgh") || !strings.Contains(said, "password") {
			h.Fatal(said)
		}
	})
}

func TestWhatAHostRefuses(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Rejects(`
users:
- {name: root, uid: 7}
- {name: nobody, home: /srv/nobody}
- {name: daemon, sshKeys: []}
- {name: adm}
- {name: a, uid: 1}
- {name: b, sudoRules: ["ALL=(root NOPASSWD: /bin/true"]}
- {name: c, shell: /bin/fish}`, `
bad.yaml:6:5: error: user:root: its uid is 0, and its files would lose their owner with another: declare that one, or change it with usermod -u
bad.yaml:7:5: error: user:nobody: its home is /, and Keelson moves no home: declare that one, or move it with usermod -m -d
bad.yaml:8:5: error: user:daemon: it has no home of its own to hold SSH keys: /etc/passwd gives /
bad.yaml:9:5: error: user:adm: there is a group adm already: set primaryGroup to it if the user is to have its rights, or else to another
bad.yaml:10:5: error: user:a: the uid 1 is daemon's: choose another, or leave it out
bad.yaml:11:5: error: user:b: visudo refuses its sudo rules: stdin:2:13: syntax error b ALL=(root NOPASSWD: /bin/true
bad.yaml:12:5: error: user:c: its shell /bin/fish is not on this host, so it could not log in: install that, or name another`)
	})
}

// The getent here stands for libc with an LDAP module.
func TestDirectoryAccountsAreNotHidden(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Write("/sandbox/bin/getent", `#!/bin/sh
			[ $1 = passwd ] && echo 'Remote@example.com:*:999:999:::' || echo 'team:*:998:'; exit 2`)
		h.Sh(`chmod +x /sandbox/bin/getent; printf 'passwd: files sss\ngroup: files sss\n' > /etc/nsswitch.conf`)
		h.Rejects("users:\n- {name: remote}\n- {name: a, uid: 999}\n- {name: root, groups: [team]}", `
bad.yaml:6:5: error: user:remote: the user remote comes from a directory such as LDAP, and a local one would hide it: manage it there
bad.yaml:7:5: error: user:a: the uid 999 belongs to an account in a directory such as LDAP: choose another, or leave it out
bad.yaml:8:5: error: user:@team: the group team comes from a directory such as LDAP, and a local one would hide it: manage it there`)
		h.Apply("base", "users: [{name: service, system: true}]")
		h.Expect("grep service /etc/passwd; rm /sandbox/bin/getent", "service:x:997:997::/nonexistent:/usr/sbin/nologin")
	})
}

func TestManyUsersTakeFewProcesses(t *testing.T) {
	withHomes(t, func(h rig.Host) {
		spec := "users:\n"
		for i := range 100 {
			spec += fmt.Sprintf("- {name: u%d, sudo: true, groups: [crew], sshKeys: ['%s']}\n", i, key1)
		}
		h.Sh(`printf 'passwd: files systemd\ngroup: files systemd\n' > /etc/nsswitch.conf
			for p in getent visudo; do printf '#!/bin/sh\necho %s >> /work/ran; exec %s "$@"\n' $p $(which $p) > /tmp/$p; install /tmp/$p /sandbox/bin; done`)
		h.Apply("base", spec)
		h.Expect("sort ran | uniq -c | xargs; rm ran; keelson apply -f base.yaml; test ! -e ran; pwck -rq; cut -d: -f3 /etc/passwd | sort -u | wc -l", `
5 getent 2 visudo
No changes: 300 resources as declared.
103`)
	})
}

func TestAHomeThatWasFoundIsStillKeptAfterALock(t *testing.T) {
	withHomes(t, func(h rig.Host) {
		h.Sh("mkdir /srv/data; touch /srv/data/precious; chown 1234 /srv/data")
		h.Apply("base", "users: [{name: app, home: /srv/data, passwordHash: '"+hash1+"'}]")
		h.Sh("keelson delete base")
		before := h.Files()
		h.Config("bad", "users: [{name: app}]\nhealthChecks: [{name: fails, command: ['false'], timeout: 1s}]")
		h.Says("! keelson apply -f bad.yaml", "Everything was rolled back.")
		h.Equal("after the rollback", h.Files(), before)
		h.Apply("base", "users: [{name: app, onRemoval: Delete}]")
		h.Expect("getent shadow app | cut -d: -f2", "*")
		h.Says("keelson delete base", "its home /srv/data is kept, because Keelson did not make it")
		h.Expect("ls /srv/data", "precious")
	})
}

func TestAnotherFileOfKeysIsNamed(t *testing.T) {
	withHomes(t, func(h rig.Host) {
		h.Sh("useradd -m old; mkdir /home/old/.ssh; echo '" + key1 + "' > /home/old/.ssh/authorized_keys2")
		h.Config("base", "users: [{name: old, sshKeys: []}]")
		h.Says("keelson apply -f base.yaml", "user:old: sshd also takes the keys in /home/old/.ssh/authorized_keys2: if sshKeys is to be all, declare that in files with type: Absent")
		h.Sh("mkdir -p /etc/ssh; echo AuthorizedKeysFile %h/.ssh/authorized_keys > /etc/ssh/sshd_config")
		h.Expect("keelson apply -f base.yaml", "No changes: 2 resources as declared.")
	})
}

// newgrp lets in the members that /etc/gshadow lists, and whoever knows the password there.
func TestANewGroupTakesNothingFromAnOldLineOfGshadow(t *testing.T) {
	withHomes(t, func(h rig.Host) {
		h.Sh("printf '%s:secret:daemon:daemon\\n' new crew >> /etc/gshadow")
		h.Apply("a", "users: [{name: new, groups: [crew]}]")
		h.Expect("grep -e ^new: -e ^crew: /etc/gshadow", "crew:!::new\nnew:!::")
	})
}
