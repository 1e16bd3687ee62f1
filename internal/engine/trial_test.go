//go:build linux

package engine_test

import (
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"keelson.dev/keelson/test/rig"
)

// serve answers on a port of the sandbox, with the status that is in a file.
func serve(h rig.Host, port, statusFile string) {
	listener, err := new(net.ListenConfig).Listen(h.Context(), "tcp", "127.0.0.1:"+port)
	if err != nil {
		h.Fatal(err)
	}
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			text, _ := os.ReadFile(statusFile)
			status, _ := strconv.Atoi(string(text))
			w.WriteHeader(max(status, http.StatusOK))
		}))
	}()
}

func TestAChangeThatFailsAHealthCheckIsRolledBack(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		serve(h, "8080", "/srv/status")
		const checks = `
healthChecks:
- {name: web, http: "http://127.0.0.1:8080/", timeout: 1s}
- {name: port, tcp: "127.0.0.1:8080"}
- {name: late, command: [sh, -c, "test -e /tmp/once || ! touch /tmp/once"]}`
		h.Config("web", `files: [{path: /srv/status, content: "302"}]`+checks)
		h.Says("keelson apply -f web.yaml; keelson explain healthCheck:port", "3 health checks passed.", "set by web (default, priority 0): 127.0.0.1:8080")
		h.Config("web", `files: [{path: /srv/status, content: "503"}]`+checks)
		h.Refuse(rig.Quiet("keelson apply -f web.yaml"), "error: healthCheck:web does not pass: http://127.0.0.1:8080/ answers with status 503\nEverything was rolled back.")

		h.Log("Another config's check counts if it passed before, and only then.")
		h.Config("other", `priority: 1`+"\n"+`files: [{path: /srv/status, content: "500"}]`)
		h.Says("! keelson apply -f other.yaml", "healthCheck:web does not pass")
		h.Sh("keelson apply -f other.yaml --skip-checks")
		h.Apply("third", "files: [{path: /srv/third, content: x}]")

		h.Log("A check that hangs is ended, with its children, and a new one is run although nothing changes.")
		h.Config("slow", "healthChecks: [{name: slow, timeout: 1s, command: [sh, -c, 'sleep 987 & wait']}]")
		h.Refuse(rig.Quiet("keelson apply -f slow.yaml"), "error: healthCheck:slow does not pass: no answer in time")
		h.Eventually("cat /proc/[0-9]*/cmdline | grep -c -a '98[7]' || true", "0")
	})
}

func TestKubeletMustStayHealthyIfItWas(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		serve(h, "10248", "/srv/kubelet")
		h.Config("bad", `files: [{path: /srv/kubelet, content: "500"}]`)
		h.Refuse(rig.Quiet("keelson apply -f bad.yaml --confirm-within 1s"),
			"error: the check of kubelet does not pass: http://127.0.0.1:10248/healthz answers with status 500\nEverything was rolled back.")
		h.Sh("printf 500 > /srv/kubelet")
		h.Apply("any", "files: [{path: /srv/any, content: x}]")
	})
}

func TestConfirmWithin(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		const guards = "cat /proc/[0-9]*/cmdline | grep -c -a 'keelson.gu[a]rd' || true"
		h.Sh("echo original > /srv/v")
		h.Config("base", "files: [{path: /srv/v, content: one}]")
		h.Says("keelson apply -f base.yaml --confirm-within 1h", "Transaction 1 is undone in 1h unless you run keelson confirm.")
		h.Says("keelson status", "Configs:  base", "unless you run keelson confirm", "In sync")
		h.Says("! keelson delete base", "unless you run keelson confirm; keelson rollback undoes it now")
		h.Expect("keelson rollback 2>/dev/null; cat /srv/v", "Undid transaction 1, which was not confirmed.\noriginal")

		h.Expect("keelson apply -f base.yaml --confirm-within 1h >/dev/null; keelson confirm; keelson confirm", "Confirmed transaction 2.\nNo transaction waits for confirmation.")
		h.Eventually(guards, "0")

		h.Log("The guard outlives the session, and a watch does not repair what is on trial.")
		defer h.Watch()()
		h.Config("base", "files: [{path: /srv/v, content: two}]")
		h.Expect("setsid -w sh -c 'keelson apply -f base.yaml --confirm-within 5s >/dev/null; trap : HUP; kill -HUP 0'; sleep 1.2; cat /srv/v", "two")
		h.Eventually("cat /srv/v; "+guards, "one0")
		h.Refuse("keelson confirm", "error: transaction 3 cannot be confirmed, because it has been undone: it was not confirmed within 5s\nEverything was rolled back.")
		h.Expect("keelson delete base >/dev/null; cat /srv/v", "original")
	})
}

func TestATrialIsOverAtItsDeadlineWithNoGuard(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Config("base", "files: [{path: /srv/v, content: one}]")
		h.Sh("keelson apply -f base.yaml --confirm-within 1s; kill -9 $(grep -l -a 'keelson.gu[a]rd' /proc/[0-9]*/cmdline | cut -d/ -f3); sleep 1.5")
		h.Says("cat /srv/v; ! keelson confirm", "one", "it was not confirmed within 1s")
		h.Expect("ls /srv", "")
	})
}

// Whatever becomes of a command, a confirm after it finds the host wholly old or leaves it wholly new.
func TestATrialSurvivesAFaultAtEveryStep(t *testing.T) {
	const apply = "keelson apply -f new.yaml --confirm-within 1h"
	for _, fault := range []rig.Fault{rig.Kill, rig.Fail} {
		for name, command := range map[string]string{"apply": apply, "confirm": "keelson confirm", "rollback": "keelson rollback"} {
			t.Run(string(fault)+" "+name, func(t *testing.T) {
				rig.Run(t, func(h rig.Host) {
					const noGuard, files = "kill -9 $(grep -l -a 'keelson.gu[a]rd' /proc/[0-9]*/cmdline | cut -d/ -f3) 2>/dev/null || true", "cat /srv/*"
					h.Config("base", "files: [{path: /srv/a, content: new}, {path: /srv/c, content: new}]")
					h.Sh("mv base.yaml new.yaml")
					h.Config("base", "files: [{path: /srv/a, content: old}, {path: /srv/b, content: old}, {path: /srv/d, content: old}]")
					for at, steps := 1, 1; at <= steps; at++ {
						if h.Sh("keelson apply -f base.yaml"); name != "apply" {
							h.Sh(apply + "; " + noGuard)
						}
						trace := h.Trace(fault, at, strings.Fields(command)...)
						steps = max(steps, len(trace.Steps))
						if len(trace.Steps) == at {
							steps++
						}
						h.Try(noGuard + "; keelson confirm")
						got := h.Sh("recover 2>/dev/null; keelson status --exit-code >/dev/null; " + files)
						want := map[string]string{"apply": "newnew", "confirm": "newnew", "rollback": "oldoldold"}[name]
						if got != want && (trace.Status == 0 || got != "newnew" && got != "oldoldold") {
							h.Fatalf("step %d of %v, status %d: the files hold %s\n%s", at, trace.Steps, trace.Status, got, trace.Output)
						}
					}
				})
			})
		}
	}
}
