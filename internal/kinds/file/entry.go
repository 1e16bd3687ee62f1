//go:build linux

package file

import (
	"cmp"
	"context"
	"errors"
	"strings"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/glob"
	"keelson.dev/keelson/internal/host"
)

// Header starts a file whose text is Keelson's, in any format that has such comments.
const Header = "# Written by Keelson, which undoes edits to this file.\n"

// Entry is a path that an item of another kind stands for.
type Entry struct {
	Path string
	// Type is File if it is empty.
	Type            v1.FileType
	Content, Target string
	// Access holds numeric ids. What it leaves out is as for a user's own file.
	Access
	// Purpose, Secret and Restarts are as in an engine.Want.
	Purpose  string
	Secret   bool
	Restarts []string
}

func (e Entry) fields() engine.Fields {
	set := engine.Fields{engine.Type: string(cmp.Or(e.Type, v1.TypeFile))}
	for field, value := range map[string]string{modeField: e.Mode, ownerField: e.Owner, groupField: e.Group, targetField: e.Target} {
		if value != "" {
			set[field] = value
		}
	}
	if set[engine.Type] == typeFile {
		set[engine.Content] = e.Content
	}
	return set
}

// Want asks for an entry, and the directories above it.
func Want(env *engine.Env, item *config.Item, e Entry) {
	key, err := Resolve(env, e.Path, false)
	if err != nil {
		env.Fail(item, err)
		return
	}
	want := engine.Want{Driver: Kind{}.Name(), Key: key, Set: e.fields(), Keep: everything, Item: item, Purpose: e.Purpose, Secret: e.Secret, Restarts: e.Restarts}
	if e.Purpose == "" {
		want.Specificity = glob.Specificity("")
	}
	if env.Want(want); e.Type != v1.TypeAbsent {
		WantParents(env, item, key)
	}
}

// WantBootFile asks for a file through which the host's own programs keep an item across boots.
func WantBootFile(env *engine.Env, item *config.Item, name, content string) {
	Want(env, item, Entry{Path: name, Content: Header + content, Purpose: purposeBoot})
}

// WantBootLink is WantBootFile for a symbolic link.
func WantBootLink(env *engine.Env, item *config.Item, name, target string) {
	Want(env, item, Entry{Path: name, Type: v1.TypeSymlink, Target: target, Purpose: purposeBoot})
}

// LineOrder orders items for a boot file in which the later line has the last word, so that a boot ends as an apply does.
func LineOrder(a, b *config.Item, specificity func(*config.Item) int) int {
	return engine.Precedence(&engine.Want{Item: a, Specificity: specificity(a)}, &engine.Want{Item: b, Specificity: specificity(b)})
}

// KeySpecificity is the specificity of an item whose key is a path or a glob.
func KeySpecificity(item *config.Item) int { return glob.Specificity(item.Key) }

// Write is for a driver whose resource lives inside a file, and whose own fields are the undo data. It puts entries in
// place, each whole and durably, in directories that exist or are among them. A file that is there keeps its mode,
// owner, attributes and label. What a killed Write of the same paths left is cleared away, so an undo must call it even
// where the content is right.
func Write(ctx context.Context, entries ...Entry) error {
	var paths host.Paths
	changes := make([]*engine.Change, len(entries))
	for i, e := range entries {
		key, err := paths.Parent(e.Path)
		if err != nil {
			return err
		}
		changes[i] = &engine.Change{Key: key, Op: engine.OpUndo, To: e.fields(), Unsaved: true}
	}
	Kind{}.Inspect(ctx, changes)
	for _, c := range changes {
		if c.Released != "" {
			return errors.New(c.Key + " is " + c.Released)
		} else if c.Err != nil {
			return c.Err
		}
	}
	return Kind{}.Apply(ctx, changes)
}

// Original returns what is on record of a path before Keelson: whether it existed, and its target if it was a link.
func Original(env *engine.Env, name string) (exists bool, target string, known bool) {
	key, _ := env.Paths.Parent(name)
	record := env.Record(Kind{}.Name() + ":" + key)
	if !engine.Saved(record, engine.Type) {
		return false, "", false
	}
	return record.Original[engine.Type] != engine.Absent, record.Original[targetField], true
}

// Recorded returns the names in a directory that are on record, whether or not they exist.
func Recorded(env *engine.Env, dir string) (names []string) {
	dir, _ = env.Paths.Whole(dir)
	prefix := Kind{}.Name() + ":" + dir + "/"
	for id := range env.Records {
		if name, ok := strings.CutPrefix(id, prefix); ok && !strings.Contains(name, "/") {
			names = append(names, name)
		}
	}
	return names
}
