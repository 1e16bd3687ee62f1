//go:build linux

package packager

import (
	"context"
	"path/filepath"
)

// Manager is the host's package manager.
type Manager struct {
	Family
	backend
	*runner
}

// backend is what apt and dnf do differently.
type backend interface {
	// Witnesses are the files that change whenever a package does.
	Witnesses() []string
	// Installed reads the host's database. Relate adds what only a removal needs to know.
	Installed(ctx context.Context) (Database, error)
	Relate(ctx context.Context, db Database) error
	// Automatic returns the packages that the manager holds to be mere dependencies.
	Automatic(ctx context.Context) map[string]bool
	// Older reports whether version a comes before b.
	Older(ctx context.Context, a, b string) bool
	// MayReboot reports whether a move is known to take a reboot.
	MayReboot(move Move) bool

	// Offer says what the lists have by a name, and Simulate what a request would do. Neither uses the network.
	Offer(ctx context.Context, name string) Offer
	Simulate(ctx context.Context, request Request) ([]Move, error)

	// Refresh fetches the lists of all repositories that work, and its error names those that do not.
	Refresh(ctx context.Context) error
	// Finish completes a run that was cut short, if there was one.
	Finish(ctx context.Context, db Database) error
	Run(ctx context.Context, request Request) error
	// MarkAutomatic gives dependencies back the mark that a removal which was cut short has taken.
	MarkAutomatic(ctx context.Context, names []string) error
	// Erase removes packages that nothing needs. It reads no source or list, so none that is broken can stop it.
	Erase(ctx context.Context, names []string) error
}

// Request is one call of the manager.
type Request struct {
	Install []Target
	Remove  []string
	// Mend names Torn packages, which are unpacked again.
	Mend    []string
	Upgrade bool
	// Downgrade allows older versions, and Replace the removal of packages that are in the way.
	Downgrade, Replace bool
}

// Empty reports whether there is nothing to do.
func (r Request) Empty() bool { return len(r.Install)+len(r.Remove)+len(r.Mend) == 0 && !r.Upgrade }

// Target is a package, at a version or at any.
type Target struct{ Name, Version string }

// Move is one package's part in a request. To is empty for a removal.
type Move struct {
	Name, To string
	// Replaced says that a package goes because another has declared itself its successor.
	Replaced bool
}

// Offer is what the lists have by a name: its versions, newest last, or else the packages that provide it.
type Offer struct{ Versions, Providers []string }

// New returns the host's manager. It keeps a lock file in the state folder.
func New(stateDir string) (*Manager, error) {
	family, _, err := Release()
	if err != nil {
		return nil, err
	}
	r := &runner{own: filepath.Join(stateDir, "packages.lock")}
	if family == Debian {
		r.locks = []string{"/var/lib/dpkg/lock-frontend", "/var/lib/dpkg/lock", "/var/lib/apt/lists/lock", "/var/cache/apt/archives/lock"}
		return &Manager{family, apt{r}, r}, nil
	}
	r.locks = []string{"/var/lib/rpm/.rpm.lock", "/usr/lib/sysimage/rpm/.rpm.lock", "/run/dnf/rpmtransaction.lock"}
	r.pidFiles = []string{"/var/lib/dnf/rpmdb_lock.pid", "/var/cache/dnf/metadata_lock.pid", "/var/cache/dnf/download_lock.pid"}
	return &Manager{family, dnf{r}, r}, nil
}

// Busy returns an error that names the program that is changing the host's packages, if there is one.
func Busy(stateDir string) error {
	if m, _ := New(stateDir); m != nil {
		return m.Busy()
	}
	return nil
}

const runningKernel = "it is the running kernel"
