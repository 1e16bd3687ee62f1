//go:build linux

package cli_test

import (
	"encoding/json"
	"testing"

	"keelson.dev/keelson/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestTheDemo(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Says("cp examples/demo.yaml .; bash test/demo.sh", "repaired mount:/srv/scratch", "The host is as it was.")
	}, "../../examples", "../../test/demo.sh")
}

func TestAPlanIsAReadableDiff(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh(`printf 'a\nb\nc\n' > /srv/edited; printf '\0' > /srv/binary; echo old > /srv/gone; echo 9 > /proc/sys/net/core/somaxconn; mkdir /etc/sysctl.d`)
		h.Config("base", `
sysctls: {net.core.somaxconn: 10}
files:
- {path: /srv/edited, content: "a\n\e[2J\u202e\nc\n", mode: "0600", onChange: {restart: [a], reboot: true}}
- {path: /srv/binary, contentBase64: AAE=}
- {path: /srv/gone, type: Absent}
- {path: /srv/new/link, type: Symlink, target: ../edited}`)
		h.Expect("keelson plan -f base.yaml; test ! -e "+rig.StateDir, `
+ file:/etc/sysctl.d/zz-keelson.conf  file, mode 0644, content 79 bytes  (boot file)
~ file:/srv/binary  content 1 → 2 bytes  (base)
~ file:/srv/edited  mode 0644 → 0600  (base)
    ! disruption: restart a.service; reboot
    @@ -1,3 +1,3 @@
     a
    -b
    +\x1b[2J\u202e
     c
- file:/srv/gone  (base)
    @@ -1 +0,0 @@
    -old
+ file:/srv/new  directory, mode 0755  (parent directory)
+ file:/srv/new/link  symlink, target ../edited  (base)
~ sysctl:net.core.somaxconn  9 → 10  (base)

Plan: 3 to create, 3 to update, 1 to delete. Disruption: restart a.service; reboot.`)
		h.Says("keelson plan --color always -f base.yaml", "\x1b[31m    -b\x1b[0m\n\x1b[32m    +\\x1b[2J")
		h.Says("keelson apply -f base.yaml; keelson status",
			"note: unit:a.service: not restarted or reloaded, because systemd is not running", "A reboot is due for file:/srv/edited.\nIn sync")
	})
}

func TestLayersAndWhoTheHostIs(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		const values = " >/dev/null; echo $(cat /proc/sys/net/{core/somaxconn,ipv4/tcp_keepalive_time})"
		h.Sh("echo 9 > /proc/sys/net/core/somaxconn")
		h.Expect("keelson apply -f examples/layers.yaml"+values, "4096 600")
		h.Expect("keelson apply -f examples/layers.yaml --label tier=storage"+values, "16384 600")
		h.Expect("keelson apply -f examples/layers.yaml --node-name db-1"+values, "65535 7200")
		h.Expect("keelson explain sysctl:net/core/somaxconn; keelson explain sysctl:net.ipv4.tcp_keepalive_time", `
sysctl:net.core.somaxconn
  set by db-1 (host override, priority 0): 65535
  beats  storage (label override, priority 0): 16384
  beats  default (default, priority 0): 4096
    wanted:   65535
    current:  65535
    original: 9
sysctl:net.ipv4.tcp_keepalive_time
  set by db-1 (host override, priority 0): unmanaged
  beats  default (default, priority 0): 600`)
		h.Expect("keelson delete db-1"+values, "16384 600")
		h.Expect("keelson apply -f - --label '' < examples/layers.yaml --node-name db-2"+values, "4096 600")
		h.Expect("keelson rollback"+values+"; keelson rollback"+values+"; keelson rollback --to 1"+values, "16384 600\n65535 7200\n4096 600")
		h.Expect("keelson rollback"+values, "9 7200")
		h.Refuse("keelson rollback", "error: there is nothing to roll back to")
	}, "../../examples")
}

func TestMistakesChangeNothing(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Apply("base", "files: [{path: /srv/a, content: x}]")
		h.Config("rival", "files: [{path: /srv/a, content: z}]")
		h.Sh("mkdir empty; : > empty.yaml; echo '{apiVersion: v1, kind: Secret, metadata: {name: s}}' > secret.yaml")
		h.Sh("echo '{apiVersion: keelson.dev/v1, kind: RolloutPolicy, metadata: {name: warned}, spec: {nodeSelector: {}}}' > policy.yaml")
		before := h.Files()
		const noConfig = ": error: there is no NodeConfig in the input\n  hint: a folder is searched for .yaml, .yml and .json files; keelson delete removes configs"
		for command, want := range map[string]string{
			"apply --prune -f empty":              "empty" + noConfig,
			"apply --prune -f empty.yaml":         "empty.yaml" + noConfig,
			"apply --prune -f secret.yaml":        "error: there is no NodeConfig in the input",
			"apply":                               "error: no input: give a file, a folder or - with -f",
			"apply base.yaml":                     `error: unexpected argument "base.yaml": each file needs its own -f, as in keelson apply -f base.yaml`,
			"apply -f base.yaml --label tier":     `error: --label "tier" is not a Kubernetes label: write key=value, such as tier=storage`,
			"apply -f base.yaml --state-dir /etc": "error: /etc holds other files and is open to other users, so it cannot be the state folder: give a new or empty one",
			"apply -f rival.yaml":                 "rival.yaml:5:11: error: file:/srv/a: conflict: base and rival (rival.yaml:5:11) have equal rank and disagree\n  hint: make them agree, or give one a higher priority",
			"delete base bsae":                    "error: no config named \"bsae\" is applied on this host\n  hint: did you mean \"base\"?",
			"explain file:/srv/b":                 "error: file:/srv/b is not managed on this host: did you mean file:/srv/a?",
			"rollback --to 7":                     "error: transaction 7 is not in the history: keelson history lists those that are",
			"status -o yaml":                      `error: unknown output format "yaml": use text or json`,
		} {
			h.Refuse("keelson "+command, want)
		}
		h.Refuse("keelson apply --prune -f secret.yaml -f policy.yaml", `note: ignoring RolloutPolicy warned: a policy is for a cluster
error: there is no NodeConfig in the input
policy.yaml:1:84: warning: spec.nodeSelector: an empty selector picks every node
  hint: remove it if that is what you mean`)
		h.Equal("the files", h.Files(), before)
	})
}

func TestEveryCommandSpeaksJSON(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Config("base", "files: [{path: /srv/a, content: x}]")
		h.Config("bad", "file: []")
		for _, c := range []struct{ command, field, want string }{
			{"version", "platform", ""},
			{"validate -f base.yaml", "valid", "true"},
			{"validate -f bad.yaml", "findings", `[{"file":"bad.yaml","line":5,"column":3,"severity":"error","field":"spec","message":"unknown field \"file\"","hint":"did you mean \"files\"?"}]`},
			{"apply -f bad.yaml", "findings", ""},
			{"plan -f base.yaml", "disruption", `"none"`},
			{"apply -f base.yaml", "transaction", "1"},
			{"apply -f base.yaml", "changes", "[]"},
			{"status", "inSync", "true"},
			{"explain file:/srv/a", "declarations", `[{"config":"base","scope":"default","priority":0,"item":"file:/srv/a","value":"File of 1 bytes","wins":true}]`},
			{"history", "transactions", ""},
			{"history 1", "replaced", `[{"id":"file:/srv/a","before":{"type":"Absent"}}]`},
			{"pause", "paused", "true"},
			{"delete base", "error", ""},
			{"resume", "paused", "false"},
			{"delete -f base.yaml", "changes", `[{"id":"file:/srv/a","action":"delete","config":"base","content":"1 → 0 bytes"}]`},
			{"rollback", "configs", `["base"]`},
		} {
			output, _ := h.Try("keelson -o json " + c.command + " 2>/dev/null")
			var fields map[string]json.RawMessage
			if err := json.Unmarshal([]byte(output), &fields); err != nil || fields[c.field] == nil {
				h.Fatalf("%s gives no %s: %v\n%s", c.command, c.field, err, output)
			}
			if got, _ := json.Marshal(fields[c.field]); c.want != "" {
				h.Equal(c.command, string(got), c.want)
			}
		}
		h.Says("timeout --foreground --preserve-status 0.5 keelson watch -o json", `"event":"watching","message":"1 resource","transaction":3}`)
	})
}

func TestAHostIgnoresPolicies(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Config("base", "files: [{path: /srv/a, content: x}]")
		for _, name := range []string{"day", "night"} {
			h.Write(name+".yaml", "{apiVersion: keelson.dev/v1, kind: RolloutPolicy, metadata: {name: "+name+"}, spec: {}}")
		}
		h.Expect("keelson validate -f .; keelson validate -f day.yaml", "1 config and 2 policies valid.\n1 policy valid.")
		for _, command := range []string{"plan", "apply", "delete"} {
			h.Says("keelson "+command+" -f .", "note: ignoring RolloutPolicy day, night: a policy is for a cluster\n", "file:/srv/a")
			h.Refuse("keelson "+command+" -f day.yaml",
				"day.yaml: error: there is no NodeConfig in the input, only RolloutPolicy day\n  hint: a policy is for a cluster: give it to kubectl apply")
		}
	})
}
