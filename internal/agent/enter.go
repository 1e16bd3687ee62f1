//go:build linux

package agent

import (
	"fmt"
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

// credentialsVariable gives the program, once it has moved, the descriptor of its credentials.
const credentialsVariable = "KEELSON_CREDENTIALS_FD"

// Enter starts this program again in another mount namespace, and does not return from that. In the new
// program it returns a path to the credentials folder, which a descriptor keeps in reach, and in which
// kubelet goes on renewing the token. Nothing is mounted, so the host's mount table stays as it is.
func Enter(namespace, credentials string) (string, error) {
	if fd, err := strconv.Atoi(os.Getenv(credentialsVariable)); err == nil {
		unix.CloseOnExec(fd)
		return fmt.Sprint("/proc/self/fd/", fd), os.Unsetenv(credentialsVariable)
	}
	var fds [3]int
	for i, name := range []string{credentials, "/proc/self/exe", namespace} {
		flags, err := unix.O_RDONLY|unix.O_CLOEXEC, error(nil)
		if name == credentials {
			flags = unix.O_RDONLY
		}
		if fds[i], err = unix.Open(name, flags, 0); err != nil {
			return "", fmt.Errorf("open %s: %w", name, err)
		}
	}
	// Only a thread that shares its root with no other may change namespace. exec then ends the others.
	runtime.LockOSThread()
	err := unix.Unshare(unix.CLONE_FS)
	if err == nil {
		err = unix.Setns(fds[2], unix.CLONE_NEWNS)
	}
	if err == nil {
		err = unix.Exec(fmt.Sprint("/proc/self/fd/", fds[1]), os.Args, append(os.Environ(), fmt.Sprint(credentialsVariable, "=", fds[0])))
	}
	return "", fmt.Errorf("enter %s, which needs a privileged pod with hostPID: %w", namespace, err)
}
