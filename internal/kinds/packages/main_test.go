//go:build linux

package packages_test

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"keelson.dev/keelson/test/rig"
	"keelson.dev/keelson/test/sandbox"
)

// repos is the folder that test/repos.sh has filled. Each sandbox gets a copy.
var repos string

func TestMain(m *testing.M) {
	if sandbox.Init(); !sandbox.Inside() {
		repos, _ = os.MkdirTemp("", "keelson-repos")
		defer func() { _ = os.RemoveAll(repos) }()
		if output, err := exec.Command("../../../test/repos.sh", repos).CombinedOutput(); err != nil { //nolint:noctx // No test has begun.
			panic(fmt.Sprintf("test/repos.sh: %v\n%s", err, output))
		}
	}
	rig.Main(m)
}

// family is how to make a sandbox a host of one family, with an empty database, and how to use its own tools there.
type family struct {
	name, setup string
	// source adds the test repository as an admin would.
	source string
}

// Both setups define the commands add, drop and list, and log to calls each call of the manager that is no simulation.
var (
	debian = family{
		name: "apt",
		setup: `chmod -R a+rX /repos
			printf 'ID=debian\nVERSION_CODENAME=test\n' > /etc/os-release
			mkdir -p /etc/apt/{apt.conf.d,preferences.d,sources.list.d} /var/lib/dpkg/{info,updates} /var/lib/apt/lists/partial /var/cache/{apt/archives/partial,debconf} /var/log/apt
			touch /var/lib/dpkg/status; cp /usr/share/debconf/debconf.conf /etc/
			echo 'APT::Sandbox::User "root";' > /etc/apt/apt.conf.d/sandbox
			tool() { printf '#!/bin/sh\n%s\n' "$2" > /sandbox/bin/$1; chmod +x /sandbox/bin/$1; }
			tool apt-get 'case "$*" in *--simulate*|*--print-uris*|*indextargets*) ;; *update) echo update;; *) echo "$*" | sed "s/.*--yes //";; esac >> /work/calls; exec /usr/bin/apt-get "$@"'
			tool add 'for p; do dpkg -i /repos/apt/$(echo $p | tr - _ | sed s/linux_/linux-/).deb; done >/dev/null 2>&1'
			tool drop 'dpkg -r --force-depends "$@" >/dev/null 2>&1'
			tool list 'dpkg-query -W -f "\${db:Status-Status} \${Package} \${Version}\n" | sed "/^config-files\|^not-installed/d; s/^installed //"'
			`,
		source: `echo 'deb [signed-by=/repos/right.asc] file:/repos/apt ./' > /etc/apt/sources.list.d/own.list; /usr/bin/apt-get -qq update
			`,
	}
	redHat = family{
		name: "dnf",
		setup: `printf 'ID="rocky"\nID_LIKE="rhel centos fedora"\n' > /etc/os-release
			mkdir -p /etc/{rpm,yum.repos.d,dnf/{protected.d,aliases.d,modules.d}} /var/cache
			echo base > /etc/dnf/protected.d/base.conf
			printf '[main]\nexclude=nothing\n' > /etc/dnf/dnf.conf
			echo '%_dbpath /var/lib/rpm' > /root/.rpmmacros; rpm --initdb
			tool() { printf '#!/bin/sh\n%s\n' "$2" > /sandbox/bin/$1; chmod +x /sandbox/bin/$1; }
			tool dnf 'case "$*" in *--cacheonly*) ;; *makecache) echo update;; *) echo "$*" | sed "s/.*--assumeyes //";; esac >> /work/calls; exec /usr/bin/dnf --releasever=9 "$@"'
			tool add 'for p; do rpm -U --oldpackage --nosignature /repos/dnf/noarch/$p-1.noarch.rpm; done 2>/dev/null'
			tool drop 'rpm -e --nodeps "$@" 2>/dev/null'
			tool list 'rpm -qa --qf "%{NAME} %{EVR}\n" | sed /^gpg-pubkey/d | sort'
			`,
		source: `printf '[own]\nname=own\nbaseurl=file:///repos/dnf\ngpgcheck=0\n' > /etc/yum.repos.d/own.repo; /usr/bin/dnf --releasever=9 -q makecache
			`,
	}
)

func (f family) run(t *testing.T, body func(h rig.Host)) {
	t.Helper()
	rig.Run(t, func(h rig.Host) {
		h.Sh(f.setup)
		body(h)
	}, repos+":/repos")
}

// both runs a test on a host of each family that has the test repository as one of its own.
func both(t *testing.T, body func(h rig.Host, f family)) {
	t.Helper()
	t.Parallel()
	for _, f := range []family{debian, redHat} {
		if f.name == debian.name || thorough {
			t.Run(f.name, func(t *testing.T) {
				f.run(t, func(h rig.Host) {
					h.Sh(f.source)
					body(h, f)
				})
			})
		}
	}
}

// pick returns what is for the family.
func (f family) pick(apt, dnf string) string {
	if f.name == debian.name {
		return apt
	}
	return dnf
}

// rejects checks all that an apply of a spec says, and that it changes no package.
func rejects(h rig.Host, spec, want string) {
	h.Helper()
	before := h.Sh("list")
	h.Config("bad", spec)
	h.Refuse(rig.Quiet("keelson apply -f bad.yaml"), want)
	h.Expect("list", before)
}

// repository declares the test repository for both families, with the key in a file of /repos.
func repository(key string) string {
	return `repositories: [{name: test, apt: {url: "file:///repos/apt", suites: ["./"]}, dnf: {url: "file:///repos/dnf"}, key: ` + quoted(key) + "}]\n"
}

func quoted(key string) string {
	text, _ := os.ReadFile("/repos/" + key + ".asc") // Outside a sandbox the spec is not used.
	return fmt.Sprintf("%q", text)
}
