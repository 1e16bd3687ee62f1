//go:build linux

package script

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"keelson.dev/keelson/internal/host"
	"keelson.dev/keelson/internal/job"
	"keelson.dev/keelson/internal/self"
	"keelson.dev/keelson/internal/store"
)

// Command is the command of keelson's that calls Supervise.
const Command = "run-scripts"

// supervisor returns a process that calls Supervise, outside this one's session and cgroup.
func (f Folder) supervisor(ctx context.Context, args ...string) (*exec.Cmd, host.Scope) {
	cmd := exec.CommandContext(ctx, self.Program, append([]string{Command}, args...)...)
	cmd.Args[0] = "keelson"
	words, scope := host.InScope([]string{fmt.Sprintf("/proc/%d/exe", os.Getpid())})
	if scope != "" {
		cmd.Path, cmd.Args = words[0], append(words, cmd.Args[1:]...)
	}
	// systemd-run may expand variables in arguments.
	cmd.Env, cmd.Dir = append(os.Environ(), stateDirVariable+"="+f.StateDir), "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(unix.SIGTERM) }
	return cmd, scope
}

const stateDirVariable = "KEELSON_SCRIPTS_STATE_DIR"

// delegate waits for a supervisor. A script that fails is no error of that.
func (f Folder) delegate(ctx context.Context, args ...string) error {
	cmd, scope := f.supervisor(ctx, args...)
	output, err := cmd.CombinedOutput()
	switch said := strings.TrimSpace(strings.TrimPrefix(string(output), "error: ")); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil && said != "":
		return errors.New(said)
	case err != nil:
		return fmt.Errorf("its supervisor, started with %s, gave %w", cmd.Args[0], scope.Explain(ctx, err))
	}
	return nil
}

// Supervise is the whole of a process. Its arguments are boot, due, or run, undo or redo with a name and the digest of its text.
func Supervise(ctx context.Context, stateDir string, args []string) error {
	f := Folder{stateDir}
	if dir := os.Getenv(stateDirVariable); dir != "" {
		f.StateDir = dir
	}
	lock, err := f.lock(ctx, true)
	if err != nil {
		return err
	}
	defer lock.Close()
	if unix.Umask(0o022); len(args) != 3 {
		return f.runDue(ctx, slices.Contains(args, "boot"))
	}
	d, err := f.definition(args[1])
	if d == nil || store.Digest([]byte(d.Spec.Run)) != args[2] {
		return errors.Join(err, errors.New("the script has been rolled back"))
	}
	return f.run(ctx, args[1], &d.Spec, args[0])
}

// run runs a script or its undo, with its retries, and keeps the ledger.
func (f Folder) run(ctx context.Context, name string, s *Spec, verb string) error {
	l := &ledger{Version: s.version(), Undone: verb == "undo", Again: verb == "redo", Boot: host.BootID(), Began: time.Now()}
	if old, _ := f.ledger(name); old != nil {
		l.Last = old.Last
	}
	text, path := s.Run, f.path(name+".run")
	if l.Undone {
		text, path = s.Undo, f.path(name+".undo")
	}
	defer func() { _ = os.Remove(path) }()
	err := os.WriteFile(path, []byte(text), 0o600)
	if err == nil {
		err = write(f.path(name+".ledger"), l)
	}
	if err != nil {
		return err
	}
	tries := 1
	for l.Last = s.try(ctx, text, path); l.Last.Error != "" && tries <= s.Retries && host.Sleep(ctx, s.RetryDelay) == nil; tries++ {
		l.Last = s.try(ctx, text, path)
	}
	if l.Last.Error != "" && tries > 1 {
		l.Last.Error += fmt.Sprintf(", at the last of %d tries", tries)
	}
	l.Last.Began, l.Over = l.Began, true
	return write(f.path(name+".ledger"), l)
}

func (s *Spec) try(ctx context.Context, text, path string) job.Result {
	j := job.Job{Text: text, Path: path, Dir: "/", Args: s.Args, Timeout: s.Timeout}
	j.Env = slices.Concat([]string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root"}, s.Env, s.Secrets)
	for _, variable := range s.Secrets {
		_, value, _ := strings.Cut(variable, "=")
		j.Secrets = append(j.Secrets, value)
	}
	return j.Run(ctx)
}
