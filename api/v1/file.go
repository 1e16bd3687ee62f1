package v1

// File is a file, directory or symbolic link, or a path that must not exist.
// Missing parent directories are made, and removed again with the last item in them.
type File struct {
	// Path is absolute.
	Path string `json:"path"`
	// Type is File (the default), Directory, Symlink or Absent.
	Type FileType `json:"type,omitempty"`

	// Content is the file's text. A File has exactly one of content, contentBase64, template and from.
	Content *string `json:"content,omitempty"`
	// ContentBase64 is the file's bytes, in base64.
	ContentBase64 *string `json:"contentBase64,omitempty"`
	// Template is a Go template that sees .Node.Name and .Node.Labels.
	Template *string `json:"template,omitempty"`
	// From takes the content from a Secret or ConfigMap.
	From *ContentSource `json:"from,omitempty"`
	// Target is what a Symlink points to.
	Target string `json:"target,omitempty"`

	// Mode is quoted octal. Omitted, an existing path keeps its mode, a new file gets "0644" and a
	// new directory "0755". Content from a Secret gets "0600" either way.
	Mode Mode `json:"mode,omitempty"`
	// Owner is a user name or id. Omitted, an existing path keeps its owner and a new one is root's.
	Owner Value `json:"owner,omitempty"`
	// Group is a group name or id, with the same default as owner.
	Group Value `json:"group,omitempty"`

	// IfSymlink says what to do when a File or Directory finds a symbolic link at its path:
	// Refuse (the default), Replace the link, or Follow it and manage what it points to.
	IfSymlink SymlinkPolicy `json:"ifSymlink,omitempty"`
	// OnChange happens when this item is changed or removed.
	OnChange *OnChange `json:"onChange,omitempty"`
}

// FileType is what a path should be.
//
// +kubebuilder:validation:Enum=File;Directory;Symlink;Absent
type FileType string

// The file types.
const (
	TypeFile      FileType = "File"
	TypeDirectory FileType = "Directory"
	TypeSymlink   FileType = "Symlink"
	TypeAbsent    FileType = "Absent"
)

// SymlinkPolicy says what to do with a symbolic link found at a managed path.
//
// +kubebuilder:validation:Enum=Refuse;Replace;Follow
type SymlinkPolicy string

// The symlink policies.
const (
	SymlinkRefuse  SymlinkPolicy = "Refuse"
	SymlinkReplace SymlinkPolicy = "Replace"
	SymlinkFollow  SymlinkPolicy = "Follow"
)

// ContentSource names one key of a Secret or of a ConfigMap.
type ContentSource struct {
	// SecretKeyRef names a key of a Secret. Its value is never shown.
	SecretKeyRef *KeyRef `json:"secretKeyRef,omitempty"`
	// ConfigMapKeyRef names a key of a ConfigMap.
	ConfigMapKeyRef *KeyRef `json:"configMapKeyRef,omitempty"`
}

// KeyRef names an object and one of its keys.
type KeyRef struct {
	// Name is the object's name.
	Name string `json:"name"`
	// Key is a key of its data.
	Key string `json:"key"`
}

// Permission sets the mode and owner of existing paths. It is not recursive.
type Permission struct {
	// Path is absolute, and may be a shell glob. A wildcard does not match a leading dot.
	Path string `json:"path"`
	// Mode is quoted octal. Omitted, it is left alone.
	Mode Mode `json:"mode,omitempty"`
	// Owner is a user name or id. Omitted, it is left alone.
	Owner Value `json:"owner,omitempty"`
	// Group is a group name or id. Omitted, it is left alone.
	Group Value `json:"group,omitempty"`
	// Optional skips a path that is missing, where the plan would otherwise fail.
	Optional bool `json:"optional,omitempty"`
	// OnChange happens when this item is changed or removed.
	OnChange *OnChange `json:"onChange,omitempty"`
}
