//go:build linux

package packages_test

import (
	"testing"

	"keelson.dev/keelson/test/rig"
)

func TestDnfInstallsPinsAndRemovesInOneCall(t *testing.T) {
	redHat.run(t, func(h rig.Host) {
		h.Sh(redHat.source + "add old-1.0")
		h.Apply("a", `packages: [{name: other, names: {redhat: app}, version: "9", versions: {redhat: "1.0"}}, {name: old, absent: true}, {name: x, names: {redhat: ""}}]`)
		h.Expect("keelson apply -f a.yaml >/dev/null 2>&1; cat calls; list", "update\nshell /dev/stdin\napp 1.0-1\nlib 1.0-1")
		h.Expect("cat /etc/dnf/dnf.conf", "[main]\nexclude=nothing\n# Keelson keeps the next line, which stops upgrades of the packages that it pins.\nexcludepkgs=app")
	})
}

func TestOneCallChangesAllAndNoneIsMadeForNothing(t *testing.T) {
	both(t, func(h rig.Host, f family) {
		h.Sh("add old-1.0 conf-1.0")
		h.Config("a", `packages: [{name: app}, {name: rival}, {name: old, absent: true}, {name: conf}, {name: unknown, absent: true}]`)
		h.Expect(rig.Quiet("keelson plan -f a.yaml")+"; test ! -s calls", `
+ package:app  installed  (a)
    ! this transaction also installs lib
- package:old  (a)
+ package:rival  installed  (a)

Plan: 2 to create, 1 to delete. Disruption: none.`)
		h.Sh("keelson apply -f a.yaml; keelson apply -f a.yaml; keelson status --exit-code")
		h.Expect("cat calls; list", "update\n"+f.pick("install -- app rival old-", "shell /dev/stdin")+"\napp 2.0-1\nconf 1.0-1\nlib 1.0-1\nrival 1.0-1")
		h.Expect("keelson delete a >/dev/null 2>&1; list", "conf 1.0-1\nold 1.0-1")
	})
}

func TestAPinHoldsAgainstOthersAndGoesDownOnlyWhenAsked(t *testing.T) {
	both(t, func(h rig.Host, f family) {
		h.Apply("a", `packages: [{name: app, version: 1.0-1}]`)
		h.Expect(f.pick("apt-get -y -o Dpkg::Use-Pty=false dist-upgrade", "dnf -y upgrade")+" >/dev/null; list", "app 1.0-1\nlib 1.0-1")
		h.Says("add app-2.0; ! keelson apply -f a.yaml", "a.yaml:5:14: error: package:app: the installed 2.0-1 is newer than 1.0-1: pin that, or set allowDowngrade")
		h.Apply("a", `packages: [{name: app, version: 1.0-1, allowDowngrade: true}]`)
		stop := h.Watch()
		h.Sh("add app-2.0")
		h.Eventually("grep -c 'package:app' watch.log; list", "1\napp 1.0-1\nlib 1.0-1")
		stop()
	})
}

func TestNamesMeanOnlyThemselves(t *testing.T) {
	both(t, func(h rig.Host, _ family) {
		const unknown = ": no repository has a package of this name: check the name, or add its repository\nEverything was rolled back."
		for _, name := range []string{"a.p", "app+", "app-1.0"} {
			rejects(h, "packages: [{name: "+name+"}]", "error: bad.yaml:5:14: package:"+name+unknown)
		}
		rejects(h, "packages: [{name: mta}]", "bad.yaml:5:14: error: package:mta: it is a virtual name: name a package that provides it: mailer")
		rejects(h, "packages: [{name: app, version: 3-1}]",
			"error: bad.yaml:5:14: package:app: no repository has version 3-1: there is 2.0-1, 1.0-1\nEverything was rolled back.")
	})
}

func TestWhatOthersNeedOrHadIsNotRemoved(t *testing.T) {
	both(t, func(h rig.Host, f family) {
		h.Sh("add base-1.0 lib-1.0 tool-1.0 old-1.0")
		const at = "bad.yaml:5:14: error: package:"
		rejects(h, "packages: [{name: base, absent: true}]", at+"base: it cannot be removed: the system cannot do without it")
		rejects(h, "packages: [{name: lib, absent: true}]", at+"lib: this would also remove tool: declare that absent too, if it may go")
		h.Config("a", "packages: [{name: rival}]")
		h.Says("! keelson apply -f a.yaml", f.pick("this would also remove old", "conflicts with old"))
		h.Apply("a", "packages: [{name: app}, {name: old}]")
		h.Expect("drop tool; keelson delete a >/dev/null 2>&1; list", "base 1.0-1\nlib 1.0-1\nold 1.0-1")
	})
}

func TestADependencyGoesWithTheLastPackageThatNeedsIt(t *testing.T) {
	both(t, func(h rig.Host, f family) {
		h.Apply("a", "packages: [{name: app}]")
		h.Apply("a", "packages: [{name: tool}]")
		h.Expect("list", "lib 1.0-1\ntool 1.0-1")
		h.Apply("b", "packages: [{name: lib}]")
		h.Says("keelson delete b", "= package:lib  (b)\n    ! it stays, because tool needs it")
		h.Expect("keelson delete a >/dev/null 2>&1; list", "")
		if f.name == debian.name {
			h.Apply("a", "packages: [{name: app}]")
			h.Expect("apt-mark manual lib >/dev/null; keelson delete a >/dev/null 2>&1; list", "lib 1.0-1")
		}
	})
}

func TestConfigurationAndDataStay(t *testing.T) {
	both(t, func(h rig.Host, f family) {
		h.Apply("a", "packages: [{name: conf, version: 1.0-1}]")
		h.Sh("echo mine > /etc/conf.conf; mkdir /srv/data")
		h.Config("a", "packages: [{name: conf, version: 2.0-1}]")
		h.Says("keelson apply -f a.yaml", "cannot be undone: another version may convert the package's data")
		h.Expect("cat /opt/conf /etc/conf.conf", "2.0\nmine")
		h.Expect("keelson delete a >/dev/null 2>&1; list; ls /srv; cat /etc/conf.conf"+f.pick("", ".rpmsave"), "data\nmine")
	})
}

func TestAFullUpgradeRunsOnceForEachLabel(t *testing.T) {
	both(t, func(h rig.Host, f family) {
		const spec = "packages: [{name: conf, version: 1.0-1}]\npackageUpgrade: {onceFor: "
		h.Sh("add lib-1.0 app-1.0 conf-1.0")
		h.Config("a", spec+"january}")
		h.Says("keelson apply -f a.yaml", "this transaction also upgrades app\n    ! cannot be undone")
		h.Expect("list", "app 2.0-1\nconf 1.0-1\nlib 1.0-1")
		h.Sh("add app-1.0; rm calls")
		h.Watch()()
		h.Expect("keelson apply -f a.yaml >/dev/null 2>&1; test ! -s calls; cat /opt/app", "1.0")
		h.Apply("a", spec+"february}")
		h.Expect("cat calls /opt/app; add app-1.0", "update\n"+f.pick("--no-remove dist-upgrade --", "upgrade")+"\n2.0")
		h.Expect("keelson rollback >/dev/null 2>&1; keelson delete a >/dev/null 2>&1; cat /opt/app", "1.0")
	})
}

func TestARebootIsAskedForOnceAndOnlyForKeelsonsChanges(t *testing.T) {
	both(t, func(h rig.Host, f family) {
		const due = "keelson status | grep -i reboot || true"
		h.Sh("touch /run/reboot-required")
		h.Apply("a", "packages: [{name: old}]")
		h.Expect(due, "")
		h.Config("b", "packages: [{name: "+f.pick("linux-image-9.9", "linux-firmware")+"}]")
		h.Says("keelson plan -f b.yaml", "Disruption: reboot.")
		h.Config("b", "packages: [{name: linux-firmware}]")
		h.Says("keelson apply -f b.yaml", "the host asks for a reboot after the change to linux-firmware", "A reboot is due for package:@reboot")
		h.Says("keelson apply -f b.yaml", "No changes", "A reboot is due")
		// Another boot, in which the flag is still there.
		h.Sh("echo next > boot; mount --bind boot /proc/sys/kernel/random/boot_id")
		h.Expect("keelson plan --exit-code -f b.yaml >/dev/null; "+due, "")
	})
}

func TestDebconf(t *testing.T) {
	debian.run(t, func(h rig.Host) {
		h.Sh(debian.source)
		h.Write("secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: \"open $esame #1\\n\"}}")
		apply := func(colour string) string {
			h.Config("a", `packages: [{name: asker, debconf: [{question: asker/colour, value: "`+colour+`"},
  {question: asker/secret, type: password, valueFrom: {secretKeyRef: {name: s, key: k}}}]}]`)
			return h.Sh(rig.Quiet("keelson apply -f a.yaml -f secret.yaml"))
		}
		h.Equal("the first apply", apply("red; `id`"), "+ package:asker  installed, asker/colour (string) \"red; `id`\", asker/secret (password) secret, not shown  (a)\nApplied 1 change as transaction 1.")
		h.Expect("cat /srv/colour /srv/secret", "red; `id`\nopen $esame #1")
		h.Equal("after the package has blanked its password", apply("red; `id`"), "No changes: 1 resource as declared.")
		apply("blue")
		h.Expect("cat /srv/colour /srv/secret", "blue\nopen $esame #1")
		h.Expect("echo asker asker/colour string green | debconf-set-selections; keelson status --exit-code >/dev/null || echo $?", "2")
		h.Sh("! { keelson status; keelson history; keelson history 1; keelson explain package:asker; keelson delete a; cat calls; } 2>&1 | grep esame")
	})
}
