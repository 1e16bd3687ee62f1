//go:build linux

package permission_test

import (
	"testing"

	"keelson.dev/keelson/test/conformance"
	"keelson.dev/keelson/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestConformance(t *testing.T) {
	other := rig.Other()
	conformance.Run(t, conformance.Case{
		Setup: "cd /srv; mkdir data data/dir; touch data/a data/.hidden tool; mkfifo data/pipe; chmod 4755 tool",
		First: `
permissions:
- {path: /srv/data/*, mode: "0700", group: ` + other + `}
- {path: /srv/data/a, mode: "0600"}
- {path: /srv/tool, mode: "2711", owner: ` + other + `}
- {path: /srv/missing, mode: "0600", optional: true}`,
		Second: `
permissions:
- {path: /srv/data/a, mode: "0444"}
- {path: /srv/data, mode: "0750"}`,
		Probe:       `cd /srv; echo $(stat -c %a:%u:%g data data/.hidden data/a data/dir data/pipe tool)`,
		ShowsFirst:  "755:0:0 644:0:0 600:0:" + other + " 700:0:" + other + " 700:0:" + other + " 2711:" + other + ":0",
		ShowsSecond: "750:0:0 644:0:0 444:0:0 755:0:0 644:0:0 4755:0:0",
		Drift:       "chmod 777 /srv/data/a /srv/data/dir; chown 0 /srv/tool",
	})
}
