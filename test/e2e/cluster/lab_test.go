//go:build e2e && linux

// Package cluster tests the chart on the lab's real nodes, with its default settings.
package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"keelson.dev/keelson/test/rig"
)

// prelude gives scripts their tools: kubectl and helm in the lab, and "on NODE SCRIPT" or "each SCRIPT".
const prelude = `cd "$WORK"
kubectl() { "$LAB" exec kubectl "$@"; }; helm() { "$LAB" exec helm "$@"; }
on() { "$LAB" node "$1" bash -c "$2"; }; each() { for n in node1 node2 node3; do echo $(on $n "$1"); done; }
pod() { kubectl -n keelson get pod -l app.kubernetes.io/component=agent --field-selector spec.nodeName=$1 -o name; }
agent() { on $1 'pgrep -f -- "[-]-mount-namespace"'; }
leader() { kubectl -n keelson get lease keelson-controller -o jsonpath={.spec.holderIdentity} | cut -d_ -f1; }
`

func TestMain(m *testing.M) {
	root, _ := filepath.Abs("../../..")
	work, _ := os.MkdirTemp("", "keelson-e2e-")
	for name, value := range map[string]string{"ROOT": root, "LAB": root + "/test/lab/cluster.sh", "WORK": work, "BASH_ENV": work + "/prelude"} {
		_ = os.Setenv(name, value)
	}
	// Only the tests' own shells read the prelude.
	_ = os.WriteFile(work+"/prelude", []byte("unset BASH_ENV\n"+prelude), 0o600)
	sh := func(script string) error {
		cmd := exec.CommandContext(context.Background(), "bash", "-ec", script)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		return cmd.Run()
	}
	status := 1
	if err := sh(`"$LAB" up`); err != nil {
		fmt.Println("the lab cannot start:", err)
	} else {
		_ = os.Chdir(work)
		status = m.Run()
		_ = sh(`"$LAB" down`)
	}
	_ = os.RemoveAll(work)
	os.Exit(status)
}

// lab runs scripts on this machine, which reach hosts only through the lab's own commands.
type lab struct{ rig.Host }

func (l lab) declare(name, spec string) {
	l.Helper()
	l.Config(name, spec)
	l.Sh("kubectl apply -f " + name + ".yaml")
}

func (l lab) within(limit time.Duration, script, want string) {
	l.Helper()
	for end := time.Now().Add(limit); time.Now().Before(end); time.Sleep(time.Second) {
		if output, _ := l.Try(script); output == strings.Trim(want, "\n") {
			return
		}
	}
	l.Expect(script, want)
}

// reason waits until a config's present generation has a reason.
func (l lab) reason(name, want string) {
	l.Helper()
	l.within(2*time.Minute, "kubectl get nodeconfig "+name+` -o go-template='{{ if eq .status.observedGeneration .metadata.generation }}`+
		`{{ (index .status.conditions 0).reason }}{{ end }}'`, want)
}
