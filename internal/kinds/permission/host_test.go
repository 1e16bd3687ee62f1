//go:build linux

package permission_test

import (
	"testing"

	"keelson.dev/keelson/test/rig"
)

func TestPermissionsAndFilesShareOneOriginal(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("echo packaged > /srv/a; chmod 604 /srv/a")
		original := h.Files()
		const show = "cd /srv; echo $(stat -c %n:%a *) $(cat a)"
		h.Apply("modes", `permissions: [{path: /srv/*, mode: "0600"}]`)
		h.Apply("files", `files: [{path: /srv/a, content: mine}, {path: /srv/b, content: x}, {path: /srv/c, content: x, mode: "0444"}]`)
		h.Expect(show, "a:600 b:600 c:444 mine")
		h.Expect("keelson delete modes >/dev/null; "+show, "a:604 b:644 c:444 mine")
		h.Expect("keelson apply -f modes.yaml >/dev/null; keelson delete files >/dev/null; "+show, "a:600 packaged")
		h.Sh("keelson delete modes")
		h.Equal("after removal", h.Files(), original)
	})
}

func TestWhatPermissionsRefuse(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("mkdir -m 777 /home/shared; touch /srv/victim /home/shared/own; ln -s /srv/victim /home/shared/soft; ln /srv/victim /home/shared/hard")
		h.Rejects(`
files: [{path: /srv/both, content: x, mode: "0644"}]
permissions:
- {path: /srv/missing, mode: "0600"}
- {path: /home/shared/hard, mode: "0666"}
- {path: /srv/both, mode: "0600"}`, `
bad.yaml:5:11: error: file:/srv/both: conflict: file:/srv/both in bad (bad.yaml:5:11) and permission:/srv/both in bad (bad.yaml:9:5) disagree on its mode: make them agree, or give one a higher priority
bad.yaml:7:5: error: permission:/srv/missing: it does not exist: set optional: true to skip it where it is missing
bad.yaml:8:5: error: permission:/home/shared/hard: it has other hard links, and a user other than root can write to its directory, so it is left alone`)
		h.Config("base", `permissions: [{path: /home/shared/*, mode: "0666"}]`)
		h.Says("keelson apply -f base.yaml", "/home/shared/soft is skipped", "/home/shared/hard: it has other hard links")
		h.Expect("stat -c %a /srv/victim /home/shared/own", "644\n666")
	})
}

func TestWatchSetsNewMatches(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Apply("base", "permissions: [{path: /srv/*/key, mode: \"0600\"}]\nunmanaged: [permission:/srv/b/key]")
		defer h.Watch()()
		h.Sh("mkdir /srv/{a,b}; touch /srv/{b,a}/key")
		h.Eventually("stat -c %a /srv/{a,b}/key", "600\n644")
		h.Expect("keelson delete base >/dev/null; stat -c %a /srv/a/key", "644")
	})
}

func TestPathsInMemoryAreSetAgainAtBoot(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh(`cd /run; touch 'a "100%" b' x1 x2`)
		h.Apply("base", `permissions: [{path: '/run/a "100%" b', mode: "0600"}, {path: /run/x1, mode: "0400"}, {path: /run/x*, mode: "0640"}]`)
		h.Expect("cd /run; chmod 777 a* x*; systemd-tmpfiles --create /etc/tmpfiles.d/zz-keelson.conf; stat -c %a a* x*", "600\n400\n640")
	})
}

func TestSetuidComesBackOnlyForTheContentThatHadIt(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("mkdir -m 777 /srv/bin; cd /srv/bin; for f in kept swapped closed moded; do echo program > $f; chmod 4755 $f; done; chmod 644 closed")
		h.Apply("base", `permissions: [{path: "/srv/bin/[cks]*", owner: `+rig.Other()+`}, {path: /srv/bin/moded, mode: "0755"}]`)
		h.Sh("cd /srv/bin; rm swapped; echo evil > swapped; chown " + rig.Other() + " swapped; echo evil > moded; chmod 600 closed")
		h.Expect("keelson delete base >/dev/null; cd /srv/bin; stat -c '%n %a %u' *", "closed 600 0\nkept 4755 0\nmoded 755 0\nswapped 644 0")
	})
}

func TestAGlobSparesSecretsAndWhatIsUnmanaged(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("cd /srv; touch a.key b c; chmod 600 *")
		h.Write("secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {key: x}}")
		h.Config("base", "files: [{path: /srv/secret, from: {secretKeyRef: {name: app, key: key}}}]")
		h.Config("open", "priority: 1\npermissions: [{path: /srv/*, mode: \"0644\"}]\nunmanaged: [\"permission:/srv/*.key\", file:/srv/b]")
		h.Expect("keelson apply -f . >/dev/null; cd /srv; echo $(stat -c %n:%a *)", "a.key:600 b:600 c:644 secret:600")
	})
}
