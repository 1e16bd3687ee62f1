//go:build linux

// Package host holds what the kinds share: commands, safe paths, durable writes, accounts and links.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// CommandTimeout bounds every command, so that a hung one cannot hold the lock for ever.
	CommandTimeout = 5 * time.Minute
	// SystemPath is where a host's programs are. Services and sudo often run with no sbin in their PATH.
	SystemPath = "/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin"
)

// ErrLacking is in every error that says that the host lacks something which could be installed or created.
var ErrLacking = errors.New("not on this host")

type lacking struct{ error }

func (lacking) Is(target error) bool { return target == ErrLacking }

// Lackingf returns an error that is ErrLacking.
func Lackingf(format string, args ...any) error { return lacking{fmt.Errorf(format, args...)} }

// Find returns the path of a program.
func Find(program string) (string, error) {
	if path, err := exec.LookPath(program); err == nil {
		return path, nil
	}
	return FindInstalled(program)
}

// FindInstalled is Find for a path that goes into a boot file, where the caller's PATH means nothing.
func FindInstalled(program string) (string, error) {
	for dir := range strings.SplitSeq(SystemPath, ":") {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path, nil
		}
	}
	return "", Lackingf("the program %s is not installed on this host", program)
}

// Run runs a program with no shell and returns its output. An error holds what the program said.
func Run(ctx context.Context, program string, args ...string) (string, error) {
	return Command{Program: program, Args: args}.Run(ctx)
}

// Command is a program to run with no shell.
type Command struct {
	Program   string
	Args, Env []string
	// Stdin is the way to give a program a secret.
	Stdin string
	// Timeout is CommandTimeout if it is zero.
	Timeout time.Duration
	// Apart is for a program that does harm if it is cut short. It runs outside Keelson's cgroup and session, and only
	// its timeout ends it. So it may still be running when Keelson, having been killed, starts again.
	Apart bool
}

// ExitError is a program that ran and failed.
type ExitError struct {
	Program        string
	Status         int
	Stdout, Stderr string
	// Cause is how it ended.
	Cause error
}

func (e *ExitError) Error() string {
	if said := strings.Join(strings.Fields(e.Stderr), " "); said != "" {
		return e.Program + ": " + strings.TrimPrefix(said, e.Program+": ")
	}
	return e.Program + ": " + e.Cause.Error()
}

// Run returns the program's output.
func (c Command) Run(ctx context.Context) (string, error) {
	path, err := Find(c.Program)
	if err != nil {
		return "", err
	}
	// A command that outlived a killed Keelson could undo the recovery.
	words, attributes := append([]string{path}, c.Args...), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	var scope Scope
	if c.Apart {
		words, scope = InScope(words)
		ctx, attributes = context.WithoutCancel(ctx), &syscall.SysProcAttr{Setsid: true}
	}
	timeout := cmp.Or(c.Timeout, CommandTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer after %s", timeout))
	defer cancel()
	// Files in memory, unlike pipes, need no reader, and no daemon that inherits them holds anything up.
	var streams [3]*os.File
	for i := range streams {
		fd, err := unix.MemfdCreate("keelson", unix.MFD_CLOEXEC)
		if err != nil {
			return "", os.NewSyscallError("memfd_create", err)
		}
		streams[i] = os.NewFile(uintptr(fd), "memory")
		defer streams[i].Close()
	}
	if _, err := streams[0].WriteString(c.Stdin); err != nil {
		return "", err
	}
	_, _ = streams[0].Seek(0, io.SeekStart)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Env = slices.Concat(os.Environ(), []string{"LC_ALL=C", "PATH=" + strings.TrimPrefix(os.Getenv("PATH")+":"+SystemPath, ":")}, c.Env)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = streams[0], streams[1], streams[2], attributes
	if c.Apart {
		cmd.Cancel, cmd.WaitDelay = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGTERM) }, time.Minute
	}
	err = cmd.Run()
	text := func(stream *os.File) string {
		data, _ := io.ReadAll(io.NewSectionReader(stream, 0, math.MaxInt64))
		return string(data)
	}
	switch {
	case cmd.ProcessState != nil && cmd.ProcessState.Success():
		return text(streams[1]), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("%s: %w", c.Program, context.Cause(ctx))
	case cmd.ProcessState == nil:
		return "", fmt.Errorf("%s: %w", c.Program, err)
	}
	exit := &ExitError{c.Program, cmd.ProcessState.ExitCode(), text(streams[1]), text(streams[2]), err}
	if exit.Stdout+exit.Stderr == "" {
		exit.Cause = scope.Explain(ctx, err)
	}
	return "", exit
}

// Exists reports whether a path leads anywhere.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Stamp differs whenever one of the paths has been made, written, replaced or removed.
func Stamp(paths ...string) string {
	var stamp []byte
	for _, path := range paths {
		var st unix.Stat_t
		_ = unix.Lstat(path, &st) // A missing file has a stamp too.
		stamp = fmt.Appendln(stamp, st.Ino, st.Size, st.Ctim)
	}
	return string(stamp)
}
