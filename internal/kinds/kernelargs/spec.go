// Package kernelargs manages the kernel's command line, through GRUB's own scripts or grubby.
package kernelargs

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
)

// maxLine is the longest command line of amd64 and arm64. GRUB drops what is over, and says nothing.
const maxLine = 2047

var (
	namePattern = regexp.MustCompile(`^[a-zA-Z0-9][\w.-]*$`)
	// GRUB puts a backslash before each quote and backslash, and the kernel keeps it.
	argPattern = regexp.MustCompile(`^\w[\w.-]*(=[ !#-&(-\[\]-~]*)?$`)
	typedArg   = regexp.MustCompile(`(?:"[^"]*"|\S)+`)
	quotedArg  = regexp.MustCompile(`^([^"=]+=|)"([^"]*)"$`)
)

// Kind is the kernelArgs kind.
type Kind struct{}

// Name implements config.Kind.
func (Kind) Name() string { return "kernelArgs" }

// Key implements config.Kind.
func (Kind) Key(typed string) (string, error) {
	const maxName = 63
	if len(typed) > maxName || !namePattern.MatchString(typed) {
		return "", fmt.Errorf("%q is not a name: use at most %d letters, digits, dashes, dots and underscores, and put the arguments in add", typed, maxName)
	}
	return typed, nil
}

// Spec is what an item asks for. Its arguments have lost their quotes.
type Spec struct {
	Add    []string `json:"add,omitempty"`
	Remove []string `json:"remove,omitempty"`
}

func (s Spec) String() string {
	var parts []string
	if len(s.Add) > 0 {
		parts = append(parts, "add "+join(s.Add))
	}
	if len(s.Remove) > 0 {
		parts = append(parts, "remove "+join(s.Remove))
	}
	return strings.Join(parts, ", ")
}

// Actions implements config.Disrupter.
func (Spec) Actions(onChange v1.OnChange) v1.OnChange {
	onChange.Reboot = true
	return onChange
}

// Declare implements config.Kind.
func (k Kind) Declare(c *config.Checker, spec *v1.NodeConfigSpec, at *config.Path) {
	at = at.Field("kernelArgs")
	for i, args := range spec.KernelArgs {
		at := at.Index(i)
		s := Spec{
			Add:    checkArgs(c, at.Field("add"), args.Add, "root", "BOOT_IMAGE"),
			Remove: checkArgs(c, at.Field("remove"), args.Remove, findsRoot()...),
		}
		if strings.TrimSpace(strings.Join(slices.Concat(args.Add, args.Remove), "")) == "" && !c.Failed(at.Field("add")) && !c.Failed(at.Field("remove")) {
			c.Errorf(at, "it has no arguments").Hintf("give add, remove or both")
		} else if len(join(s.Add)) > maxLine || len(join(s.Remove)) > maxLine {
			c.Errorf(at, "the arguments are longer than the %d bytes of a kernel's command line", maxLine)
		}
		c.Add(&config.Item{Kind: k.Name(), Key: c.Key(at.Field("name"), k, args.Name), Spec: s, At: at})
	}
}

// findsRoot returns the keys by which the kernel, dracut and initramfs-tools find and mount the root filesystem.
func findsRoot() []string {
	return strings.Fields(`root ro rw rootflags rootfstype BOOT_IMAGE boot netroot nfsroot ostree cryptdevice cryptopts
		rd.lvm.lv rd.lvm.vg rd.luks.uuid rd.luks.name rd.luks.key rd.md.uuid rd.dm.uuid`)
}

func checkArgs(c *config.Checker, at *config.Path, typed []string, guarded ...string) (args []string) {
	for i, text := range typed {
		for _, word := range typedArg.FindAllString(text, -1) {
			switch arg := quotedArg.ReplaceAllString(word, "$1$2"); {
			case !argPattern.MatchString(arg):
				c.Errorf(at.Index(i), "%q is not a kernel argument", word).
					Hintf(`write key, key=value or key="two words", in ASCII, with no other quotes and no backslash`)
			case slices.Contains(guarded, keyOf(arg)):
				c.Errorf(at.Index(i), "the host finds its root filesystem by %s, and may not boot if that changes", keyOf(arg)).
					Hintf("leave it to the boot loader's own settings")
			default:
				args = append(args, arg)
			}
		}
	}
	return args
}
