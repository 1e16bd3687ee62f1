//go:build linux

package host

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
)

// Scope names a cgroup of the host's, where the agent's pod neither limits nor ends a program. It is empty for none.
type Scope string

// InScope makes a command line run in a new scope, if the host can make one.
func InScope(words []string) ([]string, Scope) {
	run, err := Find("systemd-run")
	if err != nil || !SystemdRunning() || os.Geteuid() != 0 {
		return words, ""
	}
	name := "keelson-" + rand.Text() + ".scope"
	return append([]string{run, "--scope", "--quiet", "--collect", "--unit=" + name, "--description=Keelson", "--"}, words...), Scope(name)
}

// Explain is for a command that has failed without a word. Only the journal says why a scope did not start.
func (s Scope) Explain(ctx context.Context, err error) error {
	if s == "" {
		return err
	} else if log := UnitLog(ctx, string(s)); log != "" {
		return fmt.Errorf("%w; the log of its scope ends:%s", err, log)
	}
	return err
}
