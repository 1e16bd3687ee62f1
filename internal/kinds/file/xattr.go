//go:build linux

package file

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Extended attributes carry ACLs, capabilities and the SELinux label. As a field they are a URL query,
// which is sorted and takes any bytes.

const labelXattr = "security.selinux"

// sized calls a function that fills a buffer, or says how large a buffer it needs.
func sized(call func(buffer []byte) (int, error)) (string, error) {
	size, err := call(nil)
	if err != nil || size == 0 {
		return "", err
	}
	buffer := make([]byte, size)
	size, err = call(buffer)
	return string(buffer[:max(size, 0)]), err
}

func readXattrs(path string) (string, error) {
	names, err := sized(func(b []byte) (int, error) { return unix.Listxattr(path, b) })
	if errors.Is(err, unix.ENOTSUP) {
		return "", nil
	}
	values := url.Values{}
	for name := range strings.FieldsFuncSeq(names, func(r rune) bool { return r == 0 }) {
		value, getErr := sized(func(b []byte) (int, error) { return unix.Getxattr(path, name, b) })
		values.Set(name, value)
		err = errors.Join(err, getErr)
	}
	if err != nil {
		return "", fmt.Errorf("read its extended attributes: %w", err)
	}
	return values.Encode(), nil
}

func parseXattrs(field string) url.Values {
	values, _ := url.ParseQuery(field) // readXattrs wrote it.
	return values
}

// writeXattrs gives a path exactly these attributes. The label cannot be removed, only replaced.
func writeXattrs(path, field string) error {
	have, err := readXattrs(path)
	if err != nil || have == field {
		return err
	}
	old, want := parseXattrs(have), parseXattrs(field)
	for name := range old {
		if !want.Has(name) && name != labelXattr {
			err = errors.Join(err, unix.Removexattr(path, name))
		}
	}
	for name := range want {
		if !slices.Equal(old[name], want[name]) {
			err = errors.Join(err, unix.Setxattr(path, name, []byte(want.Get(name)), 0))
		}
	}
	if err != nil {
		return fmt.Errorf("set its extended attributes: %w", err)
	}
	return nil
}

// withoutContentXattrs drops, if asked, the attributes that vouch for one content and owner.
func withoutContentXattrs(field string, drop bool) string {
	if !drop || field == "" {
		return field
	}
	values := parseXattrs(field)
	for _, name := range []string{capabilityXattr, "security.ima", "security.evm"} {
		values.Del(name)
	}
	return values.Encode()
}

func describeXattrs(field string) string {
	return strings.Join(slices.Sorted(maps.Keys(parseXattrs(field))), " ")
}
