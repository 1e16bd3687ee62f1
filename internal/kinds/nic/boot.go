//go:build linux

package nic

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/glob"
	"keelson.dev/keelson/internal/host"
	"keelson.dev/keelson/internal/kinds/file"
)

// A rule, and not a .link file: only the first .link file that matches a card counts, so one of
// Keelson's would cancel the host's naming policy. The name sorts after the rules that name cards.
const rulesFile = "/etc/udev/rules.d/zz-keelson-nics.rules"

const rulesStart = `SUBSYSTEM!="net", GOTO="keelson_end"
ACTION!="add|move", GOTO="keelson_end"
ENV{.KEELSON_NAME}="$name"
DEVPATH!="/devices/virtual/*", ENV{.KEELSON_CARD}="1"
ENV{.KEELSON_NAME}=="%s", ENV{.KEELSON_CARD}="1"
`

func wantRules(env *engine.Env, items []*config.Item) {
	steward := engine.Steward(items)
	program, err := host.FindInstalled("ethtool")
	needed := slices.ContainsFunc(items, func(item *config.Item) bool { return item.Spec.(Setting).Group != sriov })
	if err != nil && needed && host.SystemdRunning() {
		env.Fail(steward, fmt.Errorf("%w, and udev needs it to set the card at boot: install it", err))
	}
	file.WantBootFile(env, steward, rulesFile, rules(env, items, cmp.Or(program, "/usr/sbin/ethtool")))
}

// rules first gives each setting a variable, the strongest item last, and then runs ethtool once for
// each feature and once for each other group, whose settings a driver may only take together.
func rules(env *engine.Env, items []*config.Item, program string) string {
	items = slices.Clone(items)
	slices.SortFunc(items, func(a, b *config.Item) int {
		return cmp.Or(file.LineOrder(a, b, specificity), cmp.Compare(a.Key, b.Key), cmp.Compare(a.Part, b.Part))
	})
	var text strings.Builder
	fmt.Fprintf(&text, rulesStart, strings.Join(cardNames(), "|"))
	var runs []string
	variables := map[string][]string{}
	for _, item := range items {
		s := item.Spec.(Setting)
		run, variable := s.Group, variableOf(s)
		if s.Group == features {
			run += "_" + s.Name
		}
		fmt.Fprintf(&text, "%s, ENV{%s}=\"%s %s\", ENV{.KEELSON_RUN_%s}=\"1\"\n", conditions(env, item), variable, s.Name, s.Value, run)
		if s.Group == sriov {
			continue
		}
		runs = append(slices.DeleteFunc(runs, func(r string) bool { return r == run }), run)
		if use := "$env{" + variable + "}"; !slices.Contains(variables[run], use) {
			variables[run] = append(variables[run], use)
		}
	}
	flags := map[string]string{features: "-K", rings: "-G", channels: "-L", coalesce: "-C"}
	for _, run := range runs {
		group, _, _ := strings.Cut(run, "_")
		fmt.Fprintf(&text, "ENV{.KEELSON_RUN_%s}==\"1\", RUN+=\"%s %s $name %s\"\n", run, program, flags[group], strings.Join(variables[run], " "))
	}
	return text.String() + sriovRules(items) + "LABEL=\"keelson_end\"\n"
}

func variableOf(s Setting) string { return ".KEELSON_" + s.Group + "_" + s.Name }

func conditions(env *engine.Env, item *config.Item) string {
	n := item.Spec.(Setting).Narrowing
	all := []string{`ENV{.KEELSON_NAME}=="` + item.Key + `"`}
	spared := slices.DeleteFunc(env.Desired.Exclusions(item), func(name string) bool { return !glob.Has(name) && !glob.Match(item.Key, name) })
	if !glob.Has(item.Key) {
		spared = nil
	}
	if spared = append(spared, host.PodLinksIn(item.Key)...); len(spared) > 0 {
		all = append(all, `ENV{.KEELSON_NAME}!="`+strings.Join(spared, "|")+`"`)
	}
	if cardsOnly(item.Key, n) {
		all = append(all, `ENV{.KEELSON_CARD}=="1"`)
	}
	for _, match := range [][2]string{{"ENV{ID_NET_DRIVER}", n.Driver}, {"KERNELS", n.PCIAddress}, {"ATTR{address}", n.MAC}} {
		if match[1] != "" {
			all = append(all, match[0]+`=="`+match[1]+`"`)
		}
	}
	return strings.Join(all, ", ")
}
