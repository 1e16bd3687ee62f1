//go:build linux

package sandbox_test

import (
	"bytes"
	"os"
	"testing"

	"keelson.dev/keelson/test/sandbox"
)

func TestMain(m *testing.M) { sandbox.Main(m) }

// The test only asks what would be allowed, so that a fault in the sandbox does not change the machine.
func TestTheSandboxCannotChangeTheMachine(t *testing.T) {
	const script = `
		find /dev -type b; ls -A /run
		mount -o remount,bind,rw none /usr; mount -o remount,bind,rw none /proc/sys
		for path in /usr /usr/bin /usr/bin/mount /proc/sys/vm/swappiness /proc/sys/kernel/core_pattern /proc/sysrq-trigger /sys/kernel /sys/power/state; do
			test -w $path && echo "$path is writable"
		done
		test -e "$MACHINES_FILE" && echo "the machine's files show"
		test -w /proc/sys/net/core/somaxconn && test -w /etc && echo $(id -u) $HOSTNAME $(ls /sys/class/net)`
	dir, _ := os.Getwd()
	for _, disk := range []string{"", os.TempDir()} {
		var output bytes.Buffer
		status, err := sandbox.Run(t.Context(), sandbox.Spec{
			Command: []string{"bash", "-c", script}, Disk: disk,
			Env: []string{"MACHINES_FILE=" + dir + "/sandbox_test.go"}, Stdout: &output, Stderr: &output,
		})
		if got := output.String(); err != nil || status != 0 || got != "0 sandbox lo\n" {
			t.Errorf("exit status %d, %v:\n%s", status, err, got)
		}
	}
}
