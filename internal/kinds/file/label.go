//go:build linux

package file

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/host"
)

// newLabels returns the SELinux label that the policy gives each path that is new. Left to itself, the
// kernel would label the temporary file, whose name no rule is about.
func newLabels(ctx context.Context, changes []*engine.Change) (map[string]string, error) {
	const perCommand = 200
	labels := map[string]string{}
	if !host.Exists("/sys/fs/selinux/enforce") {
		return labels, nil
	}
	for kind, flag := range map[string]string{typeFile: "file", typeDirectory: "dir", typeSymlink: "lnk_file"} {
		var keys []string
		for _, c := range changes {
			if c.To[engine.Type] == kind && c.Changes(engine.Type) && !parseXattrs(c.To[xattrsField]).Has(labelXattr) {
				keys = append(keys, c.Key)
			}
		}
		for keys := range slices.Chunk(keys, perCommand) {
			out, err := host.Run(ctx, "matchpathcon", append([]string{"-n", "-m", flag}, keys...)...)
			found := strings.Fields(out)
			if err != nil {
				return nil, fmt.Errorf("look up SELinux labels: %w", err)
			} else if len(found) != len(keys) {
				return nil, fmt.Errorf("matchpathcon gave %d labels for %d paths", len(found), len(keys))
			}
			for i, label := range found {
				if label != "<<none>>" {
					labels[keys[i]] = label
				}
			}
		}
	}
	return labels, nil
}
