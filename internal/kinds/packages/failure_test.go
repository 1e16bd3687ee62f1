//go:build linux

package packages_test

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"keelson.dev/keelson/test/rig"
)

// failing makes a transaction fail after all its changes, and runs a script first.
func failing(script string) string {
	return "\nhealthChecks: [{name: never, timeout: 1s, command: [sh, -c, '" + script + "; exit 1']}]"
}

func TestABrokenPackageIsTakenOutAgain(t *testing.T) {
	both(t, func(h rig.Host, f family) {
		h.Sh("add old-1.0")
		h.Config("a", "packages: [{name: broken}, {name: app}, {name: old, absent: true}]")
		h.Says("! keelson apply -f a.yaml", "package:broken: ", f.pick("post-installation script", "PREIN scriptlet"), "Everything was rolled back.")
		h.Expect("list", "old 1.0-1")
	})
}

func TestAnotherBrokenPackageOrInterruptedRunIsNoHindrance(t *testing.T) {
	debian.run(t, func(h rig.Host) {
		h.Sh(debian.source + "add lib-1.0; dpkg --unpack /repos/apt/{old,broken}_1.0.deb; touch /var/lib/dpkg/updates/0000")
		h.Apply("a", "packages: [{name: tool}]")
		h.Expect("list", "half-configured broken 1.0-1\nlib 1.0-1\nold 1.0-1\ntool 1.0-1")
	})
}

func TestAHalfInstalledPackageIsUnpackedAgain(t *testing.T) {
	debian.run(t, func(h rig.Host) {
		h.Sh(debian.source + "add old-1.0; rm /opt/old; sed -i 's/ok installed/ok half-installed/' /var/lib/dpkg/status")
		h.Apply("a", "packages: [{name: old}]")
		h.Expect("list; cat /opt/old", "old 1.0-1\n1.0")
	})
}

func TestARollbackBringsPackagesBackAfterTheirRepository(t *testing.T) {
	both(t, func(h rig.Host, _ family) {
		h.Sh("rm -f /etc/apt/sources.list.d/own.list /etc/yum.repos.d/own.repo")
		h.Apply("a", repository("right")+"packages: [{name: app, version: 1.0-1}]")
		h.Config("a", failing("true"))
		h.Says("! keelson apply -f a.yaml", "Everything was rolled back.")
		h.Expect("list", "app 1.0-1\nlib 1.0-1")

		h.Config("a", failing("rm -rf /repos/apt /repos/dnf"))
		h.Says("! keelson apply -f a.yaml", "The rollback was partial:\n  package:app: it cannot go back to 1.0-1: ")
		h.Expect("keelson delete a >/dev/null 2>&1; list", "")
	})
}

func TestARollbackDoesNotDowngradeUnasked(t *testing.T) {
	both(t, func(h rig.Host, _ family) {
		h.Sh("add conf-1.0")
		h.Config("a", "packages: [{name: conf, version: 2.0-1}, {name: tool}]"+failing("true"))
		h.Says("! keelson apply -f a.yaml", "The rollback was partial:\n  package:conf: it stays at 2.0-1, because allowDowngrade is not set")
		h.Expect("list", "conf 2.0-1")
	})
}

func TestAHeldLockIsWaitedForBeforeAnythingChanges(t *testing.T) {
	both(t, func(h rig.Host, f family) {
		name := f.pick("/var/lib/dpkg/lock-frontend", "/var/lib/rpm/.rpm.lock")
		lock, err := os.OpenFile(name, os.O_CREATE|os.O_RDWR, 0o640)
		if err != nil || unix.FcntlFlock(lock.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}) != nil {
			h.Fatal("cannot take the lock: ", err)
		}
		held := fmt.Sprintf("exe (process %d) holds %s", os.Getpid(), name)
		h.Config("a", "packages: [{name: old}]\nfiles: [{path: /etc/apt/first, content: x}]")
		h.Says("keelson plan -f a.yaml", "this has to wait, because "+held)
		h.Sh("(keelson apply -f a.yaml; echo $? > status) > log 2>&1 &")
		h.Eventually("grep waiting, log", "warning: waiting, because "+held)
		h.Sh("test ! -e /etc/apt/first")
		lock.Close()
		h.Eventually("cat status; list", "0\nold 1.0-1")
	})
}

func TestAKilledKeelsonDoesNotCutDpkgShort(t *testing.T) {
	debian.run(t, func(h rig.Host) {
		h.Config("a", "packages: [{name: slow}]")
		h.Sh(debian.source + `touch /run/hold; keelson apply -f a.yaml >/dev/null 2>&1 & until [ -e /run/slow ]; do sleep 0.05; done; kill -KILL $!`)
		h.Sh("(sleep 0.5; rm /run/hold) & recover; test -e /run/slow-done")
		h.Expect("list", "")
	})
}

func TestOnlyANewRepositoryMustWork(t *testing.T) {
	both(t, func(h rig.Host, f family) {
		h.Sh(f.pick(`echo 'deb file:/nowhere ./' > /etc/apt/sources.list.d/own.list`, `sed -i s,/repos/dnf,/nowhere, /etc/yum.repos.d/own.repo`))
		fails := func(spec, cause string) {
			h.Helper()
			before := h.Files()
			h.Config("a", spec)
			h.Says("! keelson apply -f a.yaml", "repository:test: it cannot be used: check its URL and its key", cause, "Everything was rolled back.")
			h.Equal("the files", h.Files(), before)
		}
		fails(`repositories: [{name: test, unsigned: true, apt: {url: "file:///missing"}, dnf: {url: "file:///missing"}}]`, "missing")
		h.Write("key.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: keys}, data: {k: "+quoted("right")+"}}")
		h.Config("a", `repositories: [{name: test, apt: {url: "file:///repos/apt", suites: ["./"]}, dnf: {url: "file:///repos/dnf"}, keyFrom: {configMapKeyRef: {name: keys, key: k}}}]
packages: [{name: old}]`)
		h.Expect("keelson apply -f a.yaml -f key.yaml >/dev/null 2>&1; list", "old 1.0-1")
		// The lists are there and were good, and the key that signed them is still trusted for another repository.
		h.Sh("cp -r /repos /copy")
		h.Apply("b", `repositories: [{name: copy, apt: {url: "file:///copy/apt", suites: ["./"]}, dnf: {url: "file:///copy/dnf"}, key: `+quoted("right")+"}]")
		fails(repository("wrong"), f.pick("NO_PUBKEY", "GPG signature verification error"))
	})
}

func TestAHostOfAnotherFamilyIsRefused(t *testing.T) {
	debian.run(t, func(h rig.Host) {
		h.Write("/etc/os-release", "ID=alpine\n")
		rejects(h, "packages: [{name: old}]",
			"bad.yaml:5:14: error: package:old: packages and repositories need a host of the Debian or Red Hat family, and /etc/os-release names neither")
	})
}

func TestARepositoryThatWouldStopAptIsNamed(t *testing.T) {
	debian.run(t, func(h rig.Host) {
		h.Sh(debian.source + "cp -r /repos /copy")
		before := h.Files()
		h.Config("a", `repositories: [{name: copy, apt: {url: "file:///copy/apt", suites: ["./"]}, unsigned: true},
  {name: twice, apt: {url: "file:///repos/apt", suites: ["./"]}, key: `+quoted("right")+"}]")
		h.Says("! keelson apply -f a.yaml", "repository:twice: it cannot be used", "Conflicting values", "Everything was rolled back.")
		h.Equal("the files", h.Files(), before)
	})
}
