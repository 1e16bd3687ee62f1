// Package permission manages the mode and owner of paths whose content is someone else's.
package permission

import (
	"errors"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/glob"
	"keelson.dev/keelson/internal/kinds/file"
)

// Kind is the permission kind. Its resources are the file kind's, so a path has one original
// whichever of the two touched it first.
type Kind struct{}

// Name implements config.Kind.
func (Kind) Name() string { return "permission" }

// Key implements config.Kind.
func (Kind) Key(typed string) (string, error) {
	if !glob.Valid(typed) {
		return "", errors.New("the glob is malformed: a class is written [a-z] or [!a-z]")
	}
	return config.CleanPath(typed)
}

// Declare implements config.Kind.
func (k Kind) Declare(c *config.Checker, spec *v1.NodeConfigSpec, at *config.Path) {
	for i, p := range spec.Permissions {
		at := at.Field("permissions").Index(i)
		if p.Mode == "" && p.Owner == "" && p.Group == "" && !c.Failed(at.Field("mode")) && !c.Failed(at.Field("owner")) && !c.Failed(at.Field("group")) {
			c.Errorf(at, "sets nothing").Hintf("give a mode, an owner or a group")
		}
		c.Add(&config.Item{
			Kind: k.Name(), Key: c.Key(at.Field("path"), k, p.Path), Spec: file.CheckAccess(c, at, p.Mode, p.Owner, p.Group),
			Optional: p.Optional, OnChange: c.OnChange(at.Field("onChange"), p.OnChange), At: at,
		})
	}
}
