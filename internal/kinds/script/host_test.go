//go:build linux

package script_test

import (
	"regexp"
	"testing"

	"keelson.dev/keelson/test/rig"
)

func timeless(text string) string {
	return regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`).ReplaceAllString(rig.WithoutProgress(text), "TIME")
}

func fails(h rig.Host, spec, want string) {
	h.Helper()
	h.Config("bad", spec)
	output, status := h.Try("keelson apply -f bad.yaml")
	if h.Equal(spec, timeless(output), want); status != 1 {
		h.Fatalf("exit status %d", status)
	}
}

func TestScriptsRunOnceInNameOrderAfterAllElse(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Config("a", `
files: [{path: /srv/file, content: there}]
scripts:
- {name: 30-c, run: echo c >> /work/log, undo: echo un-c $(cat /srv/file) >> /work/log}
- {name: 10-a, run: 'printf "a %s|%s|%s %s\n" "$@" "$WORD" "$(cat /srv/file)" >> /work/log', args: ["two  words", "$HOME;"], env: {WORD: "it's"}}
- name: 20-b
  run: |
    #!/usr/bin/env bash
    echo b ${BASH_VERSION:+bash} $PWD $(umask) ${LEAK-clean} >> /work/log
  undo: echo un-b >> /work/log`)
		h.Says("keelson plan -f a.yaml; test ! -e log", "cannot be undone: it has no undo", "+echo c >> /work/log")
		h.Sh("umask 077; LEAK=1 keelson apply -f a.yaml; keelson apply -f a.yaml")
		const ran = "a two  words|$HOME;|it's there\nb bash / 0022 clean\nc"
		h.Expect("cat log", ran)
		h.Says("sed -i 's/{name: 30-c,/{name: 30-c, timeout: 1m,/' a.yaml; keelson apply -f a.yaml", "timeout 10m → timeout 1m", "it does not run again")
		h.Says("keelson delete a", "it has no undo, so what it did stays")
		h.Expect("cat log; ls /var/lib/keelson/scripts", ran+"\nun-c there\nun-b")
	})
}

func TestAFailureStopsAndUndoes(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		fails(h, `
files: [{path: /srv/file, content: there}]
scripts:
- {name: a, run: echo a >> /work/log, undo: echo un-a >> /work/log}
- {name: b, run: 'echo b >> /work/log; echo oh; echo no >&2; exit 3', undo: echo un-b >> /work/log, retries: 2, retryDelay: 0s}
- {name: c, run: echo c >> /work/log, undo: echo un-c >> /work/log}`, `
error: bad.yaml:8:5: script:b: it failed with exit status 3, at the last of 3 tries; its output ends:
  oh
  no
Everything was rolled back.`)
		h.Expect("echo $(cat log; ls /srv)", "a b b b un-b un-a")
		fails(h, `scripts: [{name: a, run: "true"}, {name: b, run: "#!/bin/nothing\ntrue", undo: exit 4}]`, `
error: bad.yaml:5:37: script:b: its interpreter, /bin/nothing, cannot be run: no such file or directory
The rollback was partial:
  script:a: it has no undo
  script:b: its undo was run, and it failed with exit status 4`)
	})
}

func TestARollbackRunsTheFormerVersionAfterAnUndo(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Apply("bad", `scripts: [{name: a, run: echo 1 > /srv/a, undo: rm /srv/a}]`)
		fails(h, `scripts: [{name: a, run: "echo 2 > /srv/a; false", undo: rm /srv/a}]`,
			"error: bad.yaml:5:13: script:a: it failed with exit status 1\nEverything was rolled back.")
		h.Expect("cat /srv/a", "1")
	})
}

func TestAFailureThatMayHappenIsReportedAndTriedAgain(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Apply("a", `
scripts:
- {name: a, run: 'echo trying; test -e /work/ready; echo a >> /work/log', onFailure: Continue, retryInterval: 1s}
- {name: b, run: echo b >> /work/log}`)
		h.Equal("status", timeless(h.Sh("keelson status --exit-code | tail -n +5")), `
script:a ran at TIME, and it failed with exit status 1
    trying
script:b ran at TIME, with exit status 0
In sync: 2 resources as declared.`)
		stop := h.Watch()
		h.Eventually("touch ready; echo $(cat log)", "b a")
		h.Expect("sleep 2.2; echo $(cat log)", "b a")
		stop()
	})
}

func TestATimeoutEndsTheWholeTree(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		fails(h, `
scripts:
- {name: a, run: 'setsid sleep 901 >/dev/null 2>&1 &', undo: "true"}
- name: b
  timeout: 1s
  undo: "true"
  run: |
    (setsid env -i sleep 902 &)
    sh -c 'trap "" TERM; sleep 903' &
    echo waiting; sleep 904`, "error: bad.yaml:7:5: script:b: it was ended after its timeout of 1s; its output ends:\n  waiting\nEverything was rolled back.")
		h.Expect(`cat /proc/[0-9]*/cmdline | tr '\0' ' ' | grep -o 'sleep 90[0-9]'`, "sleep 901")
	})
}

func TestSecretsAreMaskedEverywhere(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Config("a", `
scripts:
- name: a
  run: 'echo "$TOKEN" > /srv/got; echo "token=$TOKEN."; echo $KEY; echo $PLAIN'
  envFrom:
    TOKEN: {secretKeyRef: {name: s, key: token}}
    KEY: {secretKeyRef: {name: s, key: key}}
    PLAIN: {configMapKeyRef: {name: c, key: plain}}`)
		h.Write("s.yaml", `{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {token: hunter2, key: "hunter-one\nhunter-two\n"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {plain: open}}`)
		h.Sh(`for o in text json; do keelson plan -f . -o $o; keelson apply -f . -o $o; keelson status -o $o; keelson explain script:a -o $o
			sed -i s/hunter2/hunter3/ s.yaml; done > shown; keelson history 2 -o json >> shown; keelson history 2 >> shown`)
		h.Expect("cat /srv/got; grep -ci 'hunter\\|aHVudGVy' shown || true; keelson status | grep '^    '", "hunter3\n0\n    token=***.\n    *** ***\n    open")
	})
}

func TestAKillDoesNotRepeatAScript(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Config("a", `scripts: [{name: a, run: 'echo begun >> /work/log; kill -9 $(cat /work/pid); sleep 0.3; echo ended >> /work/log'}]`)
		h.Sh("sh -c 'echo $$ > pid; exec keelson apply -f a.yaml' || true")
		h.Says("keelson apply -f a.yaml", "rolled back transaction 1", "it does not run again")
		h.Expect("echo $(cat log)", "begun ended")
	})
}

func TestRecurringScripts(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Apply("a", `
scripts:
- {name: a, run: 'test ! -e /work/broken', interval: 1s}
- {name: b, run: echo >> /work/b, interval: 1s}
- {name: c, run: echo >> /work/c, when: EveryBoot}`)
		h.Apply("other", `scripts: [{name: d, run: echo >> /work/d, interval: 1s}]`)
		stop := h.Watch()
		h.Eventually("[ $(wc -l < b) -ge 3 ] && wc -l < c", "1")
		h.Eventually("touch broken; keelson status --exit-code > status || echo $?", "2")
		h.Eventually("keelson status | grep -c 'exit status 1; the later scripts of config a wait for it'", "1")
		h.Expect("b=$(wc -l < b) d=$(wc -l < d); until [ $(wc -l < d) -ge $((d+2)) ]; do sleep 0.1; done; echo $(($(wc -l < b) - b))", "0")
		stop()
		h.Expect("keelson history -o json | grep -c '\"command\"'", "2")
		h.Sh(`rm broken; sleep 1; flock /var/lib/keelson/scripts true
			cat /proc/sys/kernel/random/uuid > boot; mount --bind boot /proc/sys/kernel/random/boot_id; keelson apply -f a.yaml; keelson apply -f a.yaml`)
		h.Expect("wc -l < c", "2")
	})
}

// systemd-run --quiet says nothing of a scope that fails to start. The reason is only in the journal.
func TestARefusedScopeGivesSystemdsReason(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Write("/sandbox/bin/systemd-run", "#!/bin/sh\nprintf '%s\\n' \"$@\" | grep -e ^--unit= > /work/scope\nexit 1\n")
		h.Write("/sandbox/bin/journalctl", "#!/bin/sh\nprintf '%s\\n' \"$@\" | grep -qxFf /work/scope && echo Failed to add PIDs\n")
		h.Sh("chmod +x /sandbox/bin/{systemd-run,journalctl}; mkdir -p /run/systemd/system")
		h.Config("a", `scripts: [{name: a, run: "true"}]`)
		h.Says("! keelson apply --skip-checks -f a.yaml", "gave exit status 1; the log of its scope ends:\n  Failed to add PIDs\n")
	})
}
