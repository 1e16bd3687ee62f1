//go:build e2e && linux

// Package vm times the kinds that need a kernel of their own. The VM is emulated, so only the growth from few items to many carries over.
package vm

import (
	"strings"
	"testing"

	"keelson.dev/keelson/test/bench/commands"
	"keelson.dev/keelson/test/lab"
)

func TestMain(m *testing.M) { lab.MainOnVM(m) }

func TestKernelKinds(t *testing.T) {
	v := lab.VM{T: t}
	charsets := strings.Fields(v.Sh("cd /lib/modules/*/kernel/fs/nls; ls | cut -d. -f1"))
	commands.Time(t, func(config, script string) string { v.Put("timed.yaml", config); return v.Sh(script) },
		commands.Kind{ID: "module:" + charsets[0], Field: "modules", List: "[%s]", Many: len(charsets), Item: func(i int) string { return "{name: " + charsets[i] + "}" }},
		commands.Kind{ID: "kernelArgs:a0", Field: "kernelArgs", List: "[%s]", Many: 100, Item: commands.Numbered("{name: a%d, add: [lab.a%[1]d=1]}")},
		commands.Kind{ID: "appArmorProfile:p0", Field: "appArmorProfiles", List: "[%s]", Many: 100, Item: commands.Numbered(`{name: p%d, content: "profile p%[1]d {\n  file,\n}\n"}`)},
	)
}
