package sysctl

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/finding"
	"keelson.dev/keelson/internal/importer"
)

// Read reads files, standard input for "-", and the *.conf files of folders. Like systemd, it does
// not look into folders within folders.
func Read(names []string, stdin io.Reader) ([]config.Input, error) {
	var files []string
	var masks []config.Input
	var faults finding.List // Among other inputs an empty folder is usual: /run/sysctl.d often is.
	null, _ := os.Stat(os.DevNull)
	for _, name := range names {
		entries, err := os.ReadDir(name)
		if err != nil || name == "-" {
			files = append(files, name)
			continue
		}
		before := len(files) + len(masks)
		for _, entry := range entries {
			file := filepath.Join(name, entry.Name())
			switch info, err := os.Stat(file); {
			case filepath.Ext(file) != ".conf" || entry.Name()[0] == '.':
			case err != nil || info.Mode().IsRegular():
				files = append(files, file)
			case os.SameFile(info, null):
				masks = append(masks, config.Input{Name: file})
			}
		}
		if len(files)+len(masks) == before {
			faults.Errorf(finding.Position{File: name}, "the folder has no .conf file").Hintf("name the files themselves")
		}
	}
	if len(files)+len(masks) == 0 {
		return nil, faults
	}
	inputs, err := config.Read(files, stdin)
	return append(inputs, masks...), err
}

// DefaultName names a config after the one file or folder that it comes from.
func DefaultName(names []string) string {
	name := ""
	if len(names) == 1 {
		name = importer.Name(strings.TrimSuffix(filepath.Base(names[0]), ".conf"))
	}
	return cmp.Or(name, "sysctl")
}

// inOrder sorts files as systemd does: by name, whatever their folder, and only one of each name.
func inOrder(r *importer.Result, inputs []config.Input) []config.Input {
	var ordered []config.Input
	for _, input := range slices.SortedStableFunc(slices.Values(inputs), func(a, b config.Input) int {
		return cmp.Or(cmp.Compare(filepath.Base(a.Name), filepath.Base(b.Name)), folderRank(a.Name)-folderRank(b.Name))
	}) {
		if len(ordered) == 0 || filepath.Base(ordered[len(ordered)-1].Name) != filepath.Base(input.Name) {
			ordered = append(ordered, input)
			continue
		}
		at, winner := finding.Position{File: input.Name}, ordered[len(ordered)-1].Name
		if folderRank(winner) < folderRank(input.Name) {
			r.Warnf(at, "the file is left out: %s masks it", winner)
		} else {
			r.Losef(at, "the file", "systemd reads one file of each name, and %s is given first", winner).Hintf("rename one of them")
		}
	}
	return ordered
}

// folderRank is lower for the folder that systemd searches first. The folder may be a copy, anywhere.
func folderRank(file string) int {
	dir := "/" + filepath.ToSlash(filepath.Dir(file))
	folders := []string{"/etc", "/run", "/usr/local/lib", "/lib"}
	for rank, folder := range folders {
		if strings.HasSuffix(dir, folder+"/sysctl.d") {
			return rank
		}
	}
	return len(folders)
}
