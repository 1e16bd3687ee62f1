//go:build linux

package packager

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"keelson.dev/keelson/internal/host"
)

// runTimeout leaves room for a full upgrade over a slow link.
const runTimeout = 2 * time.Hour

// runner runs the programs that change packages, one at a time on the whole host.
type runner struct {
	// own is locked for as long as a program of Keelson's runs, which may be longer than Keelson does.
	own string
	// locks are locked with fcntl, and pidFiles by naming a live process.
	locks, pidFiles []string
}

// Busy returns an error that names the program that is changing packages, if there is one.
func (r *runner) Busy() error {
	for _, name := range r.locks {
		lock := unix.Flock_t{Type: unix.F_WRLCK}
		if f, err := os.Open(name); err == nil {
			err = unix.FcntlFlock(f.Fd(), unix.F_GETLK, &lock)
			if f.Close(); err == nil && lock.Type != unix.F_UNLCK {
				return holder(int(lock.Pid), name)
			}
		}
	}
	for _, name := range r.pidFiles {
		text, _ := os.ReadFile(name)
		if pid, _ := strconv.Atoi(strings.TrimSpace(string(text))); pid > 0 && host.Exists(fmt.Sprint("/proc/", pid)) {
			return holder(pid, name)
		}
	}
	return r.orphan()
}

func holder(pid int, lock string) error {
	if program, err := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid)); err == nil {
		return fmt.Errorf("%s (process %d) holds %s", strings.TrimSpace(string(program)), pid, lock)
	}
	return fmt.Errorf("another program holds %s", lock)
}

func (r *runner) orphan() error {
	if f, err := os.Open(r.own); err == nil {
		defer f.Close()
		if errors.Is(unix.Flock(int(f.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK) {
			return errors.New("the package manager that an earlier run of Keelson started is still at work")
		}
	}
	return nil
}

// AwaitOwn waits for the program that a killed Keelson has left running.
func (r *runner) AwaitOwn(ctx context.Context) error {
	return host.AwaitLock(ctx, time.Now().Add(host.LockPatience), r.orphan)
}

// Change runs a program that must not be cut short, once the manager's locks are free.
func (r *runner) Change(ctx context.Context, stdin string, words ...string) (output string, err error) {
	if _, err := host.Find(words[0]); err != nil {
		return "", err
	}
	// With --close, a service that a package starts does not inherit the lock.
	command := host.Command{
		Program: "flock", Args: slices.Concat([]string{"--close", r.own}, words), Stdin: stdin, Env: environment(), Timeout: runTimeout, Apart: true,
	}
	for deadline := time.Now().Add(host.LockPatience); ; {
		if err := host.AwaitLock(ctx, deadline, r.Busy); err != nil {
			return "", err
		} else if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		output, err = command.Run(ctx)
		// Another program may have taken a lock between the look and the start.
		if err == nil || r.Busy() == nil {
			return output, explain(words[0], err)
		}
	}
}

// query runs a program that changes nothing. It returns the output whether the program fails or not.
func query(ctx context.Context, stdin string, words ...string) (string, error) {
	output, err := host.Command{Program: words[0], Args: words[1:], Stdin: stdin, Env: environment()}.Run(ctx)
	if exit, ok := errors.AsType[*host.ExitError](err); ok {
		output = exit.Stdout
	}
	return output, explain(words[0], err)
}

// environment keeps every program from asking, and needrestart from restarting services that no plan has named.
func environment() []string {
	return []string{
		"DEBIAN_FRONTEND=noninteractive", "APT_LISTCHANGES_FRONTEND=none", "APT_LISTBUGS_FRONTEND=none", "UCF_FORCE_CONFFOLD=1",
		"NEEDRESTART_SUSPEND=1", "COLUMNS=500",
	}
}

// explain turns a program's failure into its last words. apt and dnf print some causes among their ordinary output.
func explain(program string, err error) error {
	exit, ok := errors.AsType[*host.ExitError](err)
	if !ok {
		return err
	}
	_, unmet, _ := strings.Cut(exit.Stdout, "have unmet dependencies:\n")
	if said := lastWords(program, unmet+exit.Stderr); said != nil {
		return said
	}
	return fmt.Errorf("%s failed with %w", program, exit.Cause)
}

func lastWords(program, text string) error {
	const most, width = 12, 300
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "N: ") {
			lines = append(lines, fmt.Sprintf("%.*s", width, line))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("%s says:\n  %s", program, strings.Join(lines[max(0, len(lines)-most):], "\n  "))
}
