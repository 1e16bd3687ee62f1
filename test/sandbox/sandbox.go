//go:build linux

// Package sandbox runs a program as root of a throw-away host, made of user, mount, network, process,
// IPC and host name namespaces. Its kernel is the real one.
//
// The sandbox's root is never the machine's: it is the caller, or, if the caller is root, a user id that
// owns nothing. So the kernel itself refuses it the machine's files, devices and global sysctls. Of the
// machine's files it sees only the programs and libraries, read-only.
package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

const (
	// setupVariable carries the Spec to the process that builds the sandbox.
	setupVariable = "KEELSON_SANDBOX_SETUP"
	// marker is a file that only a sandbox has.
	marker = "/.keelson-sandbox"
	// firstID is the machine's id for the sandbox's root, where the caller is root.
	firstID = 1_900_000_000
	// setupFailed is the exit status of a sandbox that could not be built.
	setupFailed = 125
)

// Spec describes a sandbox.
type Spec struct {
	// Command runs in /work. With none, this program runs again with its arguments.
	Command []string
	// Copy maps paths in the sandbox to the files and folders that are copied there.
	Copy map[string]string
	// Disk puts the sandbox's files in a temporary folder below this one, and not in memory.
	Disk string
	Env  []string

	Stdin          io.Reader `json:"-"`
	Stdout, Stderr io.Writer `json:"-"`
}

// Inside reports whether this process runs in a sandbox.
func Inside() bool {
	_, err := os.Stat(marker)
	return err == nil
}

// HasOtherUsers reports whether ids other than root's exist here, as they do if root made the sandbox.
func HasOtherUsers() bool { return idCount() > 1 }

// idCount returns how many user ids this user namespace has, from 0 on.
func idCount() int {
	var inside, outside, count int
	ids, _ := os.ReadFile("/proc/self/uid_map")
	_, _ = fmt.Sscan(string(ids), &inside, &outside, &count)
	return count
}

// Init must be the first call in a program that uses Run. In the process that Run starts, it builds the
// sandbox, runs the command and exits.
func Init() {
	setup := os.Getenv(setupVariable)
	if setup == "" {
		return
	}
	var spec Spec
	err := json.Unmarshal([]byte(setup), &spec)
	if err == nil && os.Getpid() != 1 {
		err = errors.New("not in new namespaces")
	}
	if err == nil {
		err = build(&spec, os.NewFile(3, "files"))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, cannotStart(err))
		os.Exit(setupFailed)
	}
	os.Exit(supervise(&spec))
}

// Run runs a command in a new sandbox, and returns its exit status.
func Run(ctx context.Context, spec Spec) (int, error) {
	if spec.Command == nil {
		spec.Command = append([]string{"/proc/1/exe"}, os.Args[1:]...)
	}
	ids := func(own int) []syscall.SysProcIDMap {
		if os.Geteuid() == 0 && idCount() > firstID+65536 {
			return []syscall.SysProcIDMap{{ContainerID: 0, HostID: firstID, Size: 65536}}
		}
		return []syscall.SysProcIDMap{{ContainerID: 0, HostID: own, Size: 1}}
	}
	uids := ids(os.Geteuid())
	if spec.Disk != "" {
		dir, err := os.MkdirTemp(spec.Disk, "keelson-sandbox-")
		if err != nil {
			return 0, err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		if spec.Disk = dir; uids[0].HostID == firstID {
			if err := os.Chown(dir, firstID, firstID); err != nil {
				return 0, err
			}
		}
	}
	setup, _ := json.Marshal(spec)
	files, packed, err := pack(spec.Copy)
	if err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(ctx, "/proc/self/exe")
	cmd.Env, cmd.Dir, cmd.ExtraFiles = []string{setupVariable + "=" + string(setup), "TERM=" + os.Getenv("TERM")}, "/", []*os.File{files}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = spec.Stdin, spec.Stdout, spec.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID |
			syscall.CLONE_NEWIPC | syscall.CLONE_NEWUTS,
		UidMappings: uids, GidMappings: ids(os.Getegid()), GidMappingsEnableSetgroups: uids[0].Size > 1,
		Credential: &syscall.Credential{NoSetGroups: uids[0].Size == 1}, Pdeathsig: syscall.SIGKILL,
	}
	if uids[0].HostID == 0 && isMachinesRoot() {
		err = errors.New("root has no other user id to hand to it")
	} else {
		err = cmd.Start()
	}
	if _ = files.Close(); err != nil {
		return 0, cannotStart(err)
	}
	err = cmd.Wait()
	if packErr := <-packed; packErr != nil && !errors.Is(packErr, syscall.EPIPE) {
		return 0, packErr
	} else if cmd.ProcessState.ExitCode() < 0 {
		return 0, err
	}
	return cmd.ProcessState.ExitCode(), nil
}

// isMachinesRoot reports whether id 0 here is id 0 of the kernel, which owns the global sysctls.
func isMachinesRoot() bool {
	var st syscall.Stat_t
	return syscall.Stat("/proc/sys/kernel", &st) != nil || st.Uid == 0
}

func cannotStart(err error) error {
	return fmt.Errorf(`the sandbox cannot start: %w
It needs Linux with user namespaces. What to do depends on the machine:
  Ubuntu 23.10 and later  run this with sudo, or: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
  older Debian            run this with sudo, or: sudo sysctl kernel.unprivileged_userns_clone=1
  namespaces turned off   sudo sysctl user.max_user_namespaces=15000
  in a container          start the container with --privileged
Run by root, the sandbox still cannot change the machine`, err)
}
