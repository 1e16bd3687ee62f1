package v1

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RevisionFormat is the version of what a NodeRevision holds and of how it is named.
const RevisionFormat = 1

// MaxObjectBytes limits a NodeRevision or NodeState, which must fit etcd's 1.5 MiB with room to spare.
const MaxObjectBytes = 1280 << 10

// NodeRevision is a set of configs, shared by all the nodes that get that set. The controller writes it
// once, names it by its content, and removes it when nothing refers to it. It never holds a secret.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=nrev
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:printcolumn:name=Configs,type=string,JSONPath=`.metadata.annotations.keelson\.dev/configs`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type NodeRevision struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty,omitzero"`

	// Spec is the content.
	Spec NodeRevisionSpec `json:"spec"`
}

// NodeRevisionList is a list of NodeRevisions.
//
// +kubebuilder:object:root=true
type NodeRevisionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty,omitzero"`

	Items []NodeRevision `json:"items"`
}

// NodeRevisionSpec is all that an agent needs, apart from what is particular to its node.
type NodeRevisionSpec struct {
	// Format is the version of this structure.
	Format int32 `json:"format"`
	// Epoch is the UID of the NodeConfig CRD. A config that is missing from a revision of another epoch
	// went with its CRD, and stays on the host.
	Epoch string `json:"epoch,omitempty"`
	// Configs are in the order of their names. Those that lose the layering are here too, for keelson explain.
	Configs []RevisionConfig `json:"configs,omitempty"`
	// Keep names configs of which a host keeps the version that it has. One in Configs is for a host that has none.
	Keep []string `json:"keep,omitempty"`
	// Claimed lists the items that invalid configs would add. A config that has one of them is not removed yet,
	// because it may be the same config under its old name.
	Claimed []string `json:"claimed,omitempty"`
	// RemovalSeconds is how long a host keeps a config that is no longer in its revision.
	RemovalSeconds int64 `json:"removalSeconds,omitempty"`
	// ConfigMaps holds, by name and key, the values that the winning items use, in base64.
	ConfigMaps map[string]map[string]string `json:"configMaps,omitempty"`
	// Secrets holds, in the revision of one config's version, a mark of each value that it uses, by NAME/KEY.
	// Only the controller has the key that marks are made with.
	Secrets map[string]string `json:"secrets,omitempty"`
}

// RevisionConfig is one config in a revision.
type RevisionConfig struct {
	// Name is the NodeConfig's.
	Name string `json:"name"`
	// Scope is how the config picked the node, which stands for the selectors that Spec no longer has.
	Scope string `json:"scope,omitempty"`
	// Inputs differs when a Secret or ConfigMap that the config uses does.
	Inputs string `json:"inputs,omitempty"`
	// Spec is the NodeConfig's, which the API server has checked there.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Spec *NodeConfigSpec `json:"spec"`
}

// Name returns the name of the revision with this content, and the content's size.
func (s *NodeRevisionSpec) Name() (name string, size int) {
	data, _ := json.Marshal(s) // It holds nothing that JSON cannot. Maps come out sorted.
	sum := sha256.Sum256(data)
	return "v1-" + hex.EncodeToString(sum[:16]), len(data)
}

// Inputs returns, for the revision of one config's version, what that config's inputs are in a node's revision.
func (s *NodeRevisionSpec) Inputs() string {
	if len(s.ConfigMaps)+len(s.Secrets) == 0 {
		return ""
	}
	name, _ := (&NodeRevisionSpec{ConfigMaps: s.ConfigMaps, Secrets: s.Secrets}).Name()
	return name
}
