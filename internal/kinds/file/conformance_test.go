//go:build linux

package file_test

import (
	"testing"

	"keelson.dev/keelson/test/conformance"
	"keelson.dev/keelson/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestConformance(t *testing.T) {
	other := rig.Other()
	conformance.Run(t, conformance.Case{
		Setup: `
			cd /srv
			echo packaged > packaged; chown ` + other + ` packaged; chmod 4750 packaged
			echo unwanted > unwanted; ln -s elsewhere link; mkdir -m 700 empty
			head -c 5000 /dev/zero | tr '\0' x > large`,
		First: `
files:
- {path: /srv/packaged, content: "first\n", mode: "0640", group: ` + other + `}
- {path: /srv/new/deep/file, contentBase64: AAEC/w==}
- {path: /srv/link, type: Symlink, target: packaged}
- {path: /srv/unwanted, type: Absent}
- {path: /srv/empty, type: Absent}
- {path: /srv/large, content: small}
- {path: /srv/shifty, type: Directory, mode: "1777"}`,
		Second: `
files:
- {path: /srv/packaged, content: "second\n"}
- {path: /srv/link, content: no link, ifSymlink: Replace}
- {path: /srv/empty, type: Directory, mode: "0755"}
- {path: /srv/shifty, template: "{{ .Node.Name }}"}`,
		Probe:       `cd /srv; echo $(cat packaged) $(find . -mindepth 1 -printf '%P:%y:%m\n' | sort)`,
		ShowsFirst:  "first large:f:644 link:l:777 new/deep/file:f:644 new/deep:d:755 new:d:755 packaged:f:640 shifty:d:1777",
		ShowsSecond: "second empty:d:755 large:f:644 link:f:644 packaged:f:4750 shifty:f:644 unwanted:f:644",
		Drift:       "cd /srv; echo edited >> packaged; chmod 666 packaged; rm -r new; ln -sfn nowhere link; touch unwanted; chmod 700 shifty",
	})
}
