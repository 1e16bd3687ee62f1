package mount

import (
	"slices"
	"strconv"
	"strings"
)

// options are mount options. Of two with one name, the later counts.
type options []string

// parseOptions splits at the commas that are not in quotes, as those in an SELinux context are.
func parseOptions(text string) options {
	quoted := false
	parsed := strings.FieldsFunc(text, func(r rune) bool {
		quoted = quoted != (r == '"')
		return r == ',' && !quoted
	})
	for i := range parsed {
		parsed[i] = strings.TrimSpace(parsed[i])
	}
	return slices.DeleteFunc(parsed, func(option string) bool { return option == "" })
}

func (o options) String() string { return strings.Join(o, ",") }

func nameOf(option string) string {
	name, _, _ := strings.Cut(option, "=")
	return name
}

// find returns the option with a name, or "".
func (o options) find(name string) string {
	for _, option := range slices.Backward(o) {
		if nameOf(option) == name {
			return option
		}
	}
	return ""
}

func (o options) value(name string) string {
	_, value, _ := strings.Cut(o.find(name), "=")
	return value
}

func (o options) bind() bool { return slices.Contains(o, "bind") || slices.Contains(o, "rbind") }

// flagSets lists the flags that every mount has. One of each set is in force, the first by default.
func flagSets() []options {
	return []options{
		{"rw", "ro"}, {"suid", "nosuid"}, {"dev", "nodev"}, {"exec", "noexec"}, {"relatime", "noatime", "strictatime"},
		{"diratime", "nodiratime"}, {"async", "sync"}, {"nolazytime", "lazytime"},
	}
}

func isFlag(option string) bool {
	return slices.ContainsFunc(flagSets(), func(set options) bool { return slices.Contains(set, option) })
}

// flags returns the member of each set that the options come to.
func (o options) flags() options {
	var flags options
	for _, set := range flagSets() {
		chosen := set[0]
		for _, option := range o {
			if slices.Contains(set, option) {
				chosen = option
			}
		}
		flags = append(flags, chosen)
	}
	return flags
}

// own returns the options that the filesystem itself reads.
func (o options) own() options {
	return slices.DeleteFunc(slices.Clone(o), func(option string) bool {
		name := strings.ToLower(nameOf(option))
		return isFlag(option) || strings.HasPrefix(name, "x-") || slices.Contains([]string{
			"bind", "rbind", "auto", "nofail", "_netdev", "nouser", "comment", "loop", "atime", "seclabel",
			"shared", "rshared", "slave", "rslave", "private", "rprivate", "unbindable", "runbindable",
		}, name)
	})
}

// sameOption reports whether the kernel, which has its own way to spell numbers, shows an option.
func sameOption(declared, shown string) bool {
	name, a, _ := strings.Cut(declared, "=")
	_, b, _ := strings.Cut(shown, "=")
	if name == "mode" {
		a, b = "0"+a, "0"+b
	}
	x, isNumber := parseSize(a)
	y, _ := parseSize(b)
	const page = 4096
	if name == "size" {
		x, y = (x+page-1)/page, (y+page-1)/page
	}
	return shown != "" && (declared == shown || isNumber && x == y)
}

func parseSize(text string) (uint64, bool) {
	shift := 0
	if text != "" {
		if shift = strings.IndexByte("kmgtp", text[len(text)-1]|' ') + 1; shift > 0 {
			text = text[:len(text)-1]
		}
	}
	n, err := strconv.ParseUint(text, 0, 64)
	return n << (10 * shift), err == nil
}
