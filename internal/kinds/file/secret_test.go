//go:build linux

package file_test

import (
	"strings"
	"testing"

	"keelson.dev/keelson/test/rig"
)

func secret(value string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {key: " + value + "}}"
}

func TestSecretsAndWhatTheyReplaceAreNeverShown(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh("echo hush-original > /etc/key; chmod 666 /etc/key; chown " + rig.Other() + " /etc/key")
		h.Write("one.yaml", secret("hush-one"))
		h.Write("two.yaml", secret("hush-two"))
		h.Config("base", "files: [{path: /etc/key, from: {secretKeyRef: {name: app, key: key}}}]")
		h.Config("plain", "files: [{path: /etc/key, content: public}]")
		var said string
		for _, format := range []string{"text", "json"} {
			said += h.Sh(`k() { keelson -o ` + format + ` "$@"; }
				k plan -f base.yaml -f one.yaml; k apply -f base.yaml -f one.yaml; k plan -f two.yaml; k apply -f two.yaml
				echo hush-edit > /etc/key; k status --diff; k explain file:/etc/key; k apply -f base.yaml; k history; k history 1; k history 3
				k plan --prune -f plain.yaml; k delete --dry-run base; k rollback --dry-run; k delete base`)
		}
		h.Sh("keelson apply -f base.yaml -f two.yaml")
		stop := h.Watch()
		h.Sh("echo hush-edit > /etc/key")
		h.Eventually("cat /etc/key", "hush-two")
		stop()
		if said += h.Sh("cat watch.log"); strings.Contains(said, "hush") || !strings.Contains(said, "secret, not shown") {
			h.Fatalf("a secret is shown:\n%s", said)
		}
		h.Expect("stat -c '%a %u' /etc/key; find "+rig.StateDir+" -perm /077", "600 0")
	})
}

func TestAMissingSecretChangesNothing(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Rejects("files: [{path: /etc/other, content: x}, {path: /etc/key, from: {secretKeyRef: {name: app, key: key}}}]",
			"bad.yaml:5:43: error: file:/etc/key: there is no Secret named \"app\"\n  hint: give its document with -f too")
	})
}

func TestASecretThatAKilledRunLeftIsNotShown(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Write("one.yaml", secret("hush"))
		h.Apply("base", "files: [{path: /etc/key, content: placeholder}]")
		h.Config("base", "files: [{path: /etc/key, from: {secretKeyRef: {name: app, key: key}}}]")
		for at := 1; h.Sh("cat /etc/key") != "hush"; at++ {
			h.Sh("recover")
			h.Trace(rig.Kill, at, "keelson", "apply", "-f", "base.yaml", "-f", "one.yaml")
		}
		h.Expect("keelson status --diff | grep -o -e hush -e 'secret, not shown'", "secret, not shown")
		h.Refuse("recover; keelson history $(keelson history | tail -n 1 | cut -d' ' -f1) --copy /etc/key", "error: that content is secret: add --show-secret to print it")
	})
}
