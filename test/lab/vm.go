//go:build e2e && linux

package lab

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"keelson.dev/keelson/test/rig"
)

func vm(ctx context.Context, stdin []byte, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, root()+"/test/lab/vm.sh", args...)
	cmd.Stdin = bytes.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	return strings.TrimRight(rig.WithoutProgress(string(output)), "\n"), err
}

// MainOnVM is the TestMain of a suite for the VM. With KEEP set, that stays up afterwards, and one that is up is used.
func MainOnVM(m *testing.M) {
	if rig.InLab() {
		rig.Main(m)
		return
	}
	ctx := context.Background()
	program, err := os.ReadFile(root() + "/bin/keelson")
	output := ""
	if err == nil {
		fmt.Println("Starting the VM. The first time, building its disk takes about three minutes.")
		output, err = vm(ctx, nil, "up")
	}
	if err == nil || os.Getenv("KEEP") != "" && strings.Contains(output, "already up") {
		output, err = vm(ctx, program, "exec", "cat > /usr/local/bin/keelson && chmod +x /usr/local/bin/keelson && sync")
	}
	status := 1
	if err != nil {
		fmt.Printf("the lab cannot start: %v\n%s\n", err, output)
	} else {
		status = m.Run()
	}
	if os.Getenv("KEEP") == "" && !strings.Contains(output, "already up") {
		_, _ = vm(ctx, nil, "down")
	}
	os.Exit(status)
}

// VM runs scripts on a whole machine, with its own kernel, systemd and udev.
type VM struct{ *testing.T }

// Try runs a script, and returns all that it printed.
func (v VM) Try(script string) (string, error) {
	return vm(v.Context(), []byte(script), "exec", `cat > /run/script.$$ && bash -eu -o pipefail /run/script.$$ </dev/null`)
}

// Sh runs a script that must succeed.
func (v VM) Sh(script string) string {
	v.Helper()
	output, err := v.Try(script)
	if err != nil {
		v.Fatalf("%s\n%v:\n%s", script, err, output)
	}
	return output
}

// Show runs a script and logs what it prints.
func (v VM) Show(script string) {
	v.Helper()
	v.Logf("$ %s\n%s", script, v.Sh(script))
}

// Equal ends the test if two texts differ.
func (v VM) Equal(what, got, want string) {
	v.Helper()
	if diff := cmp.Diff(strings.Split(strings.TrimSpace(want), "\n"), strings.Split(strings.TrimSpace(got), "\n")); diff != "" {
		v.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// Expect checks all that a script prints.
func (v VM) Expect(script, want string) {
	v.Helper()
	v.Equal(script, v.Sh(script), want)
}

// Eventually waits until a script prints what is wanted.
func (v VM) Eventually(script, want string) {
	v.Helper()
	for end := time.Now().Add(time.Minute); time.Now().Before(end); time.Sleep(time.Second) {
		if output, _ := v.Try(script); output == want {
			return
		}
	}
	v.Expect(script, want)
}

// Refuse checks that a script fails, and says each of the parts.
func (v VM) Refuse(script string, parts ...string) {
	v.Helper()
	output, err := v.Try(script)
	for _, part := range parts {
		if err == nil || !strings.Contains(output, part) {
			v.Fatalf("%s should fail and say %q:\n%s", script, part, output)
		}
	}
}

// Put writes a file durably.
func (v VM) Put(name, content string) {
	v.Helper()
	if output, err := vm(v.Context(), []byte(content), "exec", "cat > "+name+" && sync"); err != nil {
		v.Fatal(err, output)
	}
}

// Config writes NAME.yaml from a spec in flow style.
func (v VM) Config(name, spec string) {
	v.Helper()
	v.Put(name+".yaml", "{apiVersion: keelson.dev/v1, kind: NodeConfig, metadata: {name: "+name+"}, spec: {"+spec+"}}")
}

// Restart reboots the VM, or with "crash" cuts its power.
func (v VM) Restart(how string) {
	v.Helper()
	if output, err := vm(v.Context(), nil, how); err != nil {
		v.Fatal(err, output)
	}
	v.Sh("udevadm settle")
}
