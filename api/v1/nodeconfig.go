// Package v1 holds the keelson.dev/v1 objects. The field comments are the user reference.
package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// APIVersion is the apiVersion of every object in this package.
const APIVersion = "keelson.dev/v1"

// NodeConfig declares settings for the nodes that it selects. All configs that match a node stack.
type NodeConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec NodeConfigSpec `json:"spec"`
}

// NodeConfigSpec says which nodes a config is for and what it sets on them.
type NodeConfigSpec struct {
	// NodeSelector picks nodes by label. Omitted, it picks every node.
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`
	// NodeNames picks nodes by name. With a selector, both must match.
	NodeNames []string `json:"nodeNames,omitempty"`
	// Priority decides between configs that set one item: the higher wins. At equal priority a
	// config with nodeNames beats one with a selector, which beats one with neither.
	Priority int32 `json:"priority,omitempty"`
	// Drift says what happens when something else changes an item: Repair (the default) or Report.
	Drift DriftPolicy `json:"drift,omitempty"`
	// Unmanaged lists item ids to leave alone: inherited items, or single matches of a glob.
	Unmanaged []string `json:"unmanaged,omitempty"`
	// OnChange happens when any item of this config is changed or removed.
	OnChange *OnChange `json:"onChange,omitempty"`

	// Sysctls maps kernel parameters to values. Keys are spelt as in sysctl.d: with dots or slashes,
	// with globs, and with a leading dash for a key that is skipped where it is missing.
	Sysctls map[string]Value `json:"sysctls,omitempty"`
	// Mounts are filesystems that are mounted now and at every boot.
	Mounts []Mount `json:"mounts,omitempty"`
	// NICs are settings of network cards.
	NICs []NIC `json:"nics,omitempty"`
	// Files are files, directories and symbolic links.
	Files []File `json:"files,omitempty"`
	// Permissions set the mode and owner of paths whose content is someone else's.
	Permissions []Permission `json:"permissions,omitempty"`
}

// DriftPolicy says what happens when something else changes a managed item.
type DriftPolicy string

// The drift policies.
const (
	DriftRepair DriftPolicy = "Repair"
	DriftReport DriftPolicy = "Report"
)

// OnChange lists what must follow a change. Each action happens once for a transaction.
type OnChange struct {
	// Restart names systemd units to restart, if they are running.
	Restart []string `json:"restart,omitempty"`
	// Reload names systemd units to reload, if they are running.
	Reload []string `json:"reload,omitempty"`
	// Drain marks the change as one that the node's pods should not be running through.
	Drain bool `json:"drain,omitempty"`
	// Reboot marks the change as one that takes effect at the next boot.
	Reboot bool `json:"reboot,omitempty"`
}
