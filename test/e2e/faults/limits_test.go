//go:build e2e && linux

package faults

import (
	"strings"
	"testing"

	"keelson.dev/keelson/test/rig"
)

// ulimit -d counts all the memory that a Go program may write to.
const capped = `capped() { (ulimit -d $((2 << 20)) -t 20; exec keelson "$@"); }; TIMEFORMAT='%U s'
	head='{apiVersion: keelson.dev/v1, kind: NodeConfig, metadata: {name: a}, spec: '
	many() { head -n $1 < <(yes -- "$2") | tr -d '\n'; }
	template() { echo "$head{files: [$(seq -f "{path: /srv/%g, template: '$2'}," $1)]}}"; }
`

// With 2 GiB and 20 seconds of processor time, keelson gets as far as naming the limit.
func TestInputPastALimitIsRefused(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		for _, c := range []struct{ input, command, limit string }{
			{"yes '# comment'", "validate -f -", "32 MiB"},
			{"many 30000000 '['", "validate -f -", "depth of 64"},
			{"echo '['; many 16000000 x,; echo ']'", "validate -f -", "2000000 values"},
			{"many 8000000 $'- x\\r'", "validate -f -", "2000000 values"},
			{`head -n 260000 < <(yes -- "$(many 60 '- ')x")`, "validate -f -", "2000000 values"},
			{`head -n 260000 < <(yes -- "$(many 60 '? ')x")`, "validate -f -", "2000000 values"},
			{`echo '['; many 260000 "$(many 60 [)$(many 60 ]),"; echo ']'`, "validate -f -", "2000000 values"},
			{"echo '{'; many 1999000 x,; echo '}'", "validate -f -", "2000000 values"},
			{"many 8000000 $'---\\r'", "validate -f -", "2000000 values"},
			{`echo 'a0: &a0 x'; for i in {1..30}; do echo "a$i: &a$i [$(many 9 "*a$((i - 1)),")]"; done`, "validate -f -", "2000000 values"},
			{`echo "a: &a $(many 1000000 x)"; echo "b: [$(many 200 '*a,')]"`, "validate -f -", "128 MiB"},
			{`template 1 '{{ range 1000000000 }}{{ end }}'`, "plan -f -", "steps"},
			{`template 1 '{{ range 100 }}{{ printf "%%999999d" 1 }}{{ end }}'`, "plan -f -", "8 MiB"},
			{`template 1000 '{{ printf "%%999999d" 1 }}'`, "plan -f -", "64 MiB"},
			{`template 1000 '{{ range 900000 }}{{ end }}'`, "plan -f -", "steps"},
			{`truncate -s 20G /srv/huge; echo "$head{files: [{path: /srv/huge, content: x}]}}"`, "apply -f -", "256 MiB"},
			{"yes a=1", "import sysctl -", "32 MiB"},
			{"echo 'conf: ['; many 16000000 x,; echo ']'", "import divingbell -", "2000000 values"},
			{`echo "{variant: fcos, version: 1.5.0, storage: {files: [{path: /a, contents: {compression: gzip,
				source: 'data:;base64,$(head -c 20M /dev/zero | gzip > z; cat $(many 100 'z ') | base64 -w0)'}}]}}"`, "import butane -", "32 MiB"},
		} {
			output, status := h.Try(capped + "time capped " + c.command + " < <(" + c.input + ")")
			if lines := strings.Split(output, "\n"); status == 1 && strings.Contains(output, c.limit) {
				h.Logf("%s: %.120s", lines[len(lines)-1], lines[0])
			} else {
				h.Errorf("%s: exit status %d, and it should name the limit of %s:\n%.300s", c.input, status, c.limit, output)
			}
		}
	})
}
