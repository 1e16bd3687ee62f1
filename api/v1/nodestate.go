package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MaxListed limits every list in a status.
const MaxListed = 50

// NodeState is what one node should have, written by the controller, and what it has, written by its
// agent. It is named after the Node, and goes with it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=nst,categories=keelson
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Resources,type=integer,JSONPath=`.status.resources`
// +kubebuilder:printcolumn:name=Drifted,type=integer,JSONPath=`.status.drifted`
// +kubebuilder:printcolumn:name=Wanted,type=string,JSONPath=`.spec.revision`,priority=1
// +kubebuilder:printcolumn:name=Applied,type=string,JSONPath=`.status.revision`,priority=1
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type NodeState struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty,omitzero"`

	// Spec is written by the controller.
	Spec NodeStateSpec `json:"spec"`
	// Status is written by the node's agent, and by no other.
	// +kubebuilder:default={"observedGeneration":-1}
	Status NodeStateStatus `json:"status,omitempty,omitzero"`
}

// NodeStateList is a list of NodeStates.
//
// +kubebuilder:object:root=true
type NodeStateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty,omitzero"`

	Items []NodeState `json:"items"`
}

// NodeStateSpec is what a node should have.
type NodeStateSpec struct {
	// Revision names the NodeRevision to apply.
	Revision string `json:"revision"`
	// Labels are the Node's. They are here only if the revision has a template.
	Labels map[string]string `json:"labels,omitempty"`
	// Release names orphans of the node's for which there is a config again.
	Release []string `json:"release,omitempty"`
	// Secrets are the values that this node's items use.
	Secrets []SealedSecret `json:"secrets,omitempty"`
}

// SealedSecret holds some keys of a Secret, which only one node can read.
type SealedSecret struct {
	// Name is the Secret's.
	Name string `json:"name"`
	// Version differs when the Secret or the choice of keys does. No value goes into it.
	Version string `json:"version"`
	// For is the public key that Data is sealed to. Both are empty until the agent has published one.
	For []byte `json:"for,omitempty"`
	// Data is sealed with HPKE.
	Data []byte `json:"data,omitempty"`
}

// Phase sums up a node in a word.
//
// +kubebuilder:validation:Enum=Waiting;Applied;Removing;Drifted;Paused;Failed
type Phase string

// The phases.
const (
	PhaseWaiting  Phase = "Waiting"
	PhaseApplied  Phase = "Applied"
	PhaseRemoving Phase = "Removing"
	PhaseDrifted  Phase = "Drifted"
	PhasePaused   Phase = "Paused"
	PhaseFailed   Phase = "Failed"
)

// NodeStateStatus is what a node has.
type NodeStateStatus struct {
	Progress `json:",inline"`

	// Phase sums up the conditions.
	Phase Phase `json:"phase,omitempty"`
	// Revision names the NodeRevision that was last applied.
	// +kubebuilder:validation:MaxLength=253
	Revision string `json:"revision,omitempty"`
	// AppliedGeneration is the generation of the spec that was last applied.
	AppliedGeneration int64 `json:"appliedGeneration,omitempty"`
	// FailedConfigs names the configs that failed, where the rest of the revision could be applied without them.
	// +kubebuilder:validation:MaxItems=50
	// +kubebuilder:validation:items:MaxLength=253
	FailedConfigs []string `json:"failedConfigs,omitempty"`
	// PublicKey is what secrets are sealed to. Its private half never leaves the host.
	// +kubebuilder:validation:MaxLength=128
	PublicKey []byte `json:"publicKey,omitempty"`
	// Resources counts what is managed.
	// +optional
	Resources int32 `json:"resources"`
	// Drifted counts the resources that are not as declared, and are not being repaired.
	// +optional
	Drifted int32 `json:"drifted"`
	// Items lists the first of those, and the items that are held.
	// +kubebuilder:validation:MaxItems=50
	Items []ItemStatus `json:"items,omitempty"`
	// Orphans names configs that stay on the host although they went with their CRD. Creating a config
	// with that name takes one over.
	// +kubebuilder:validation:MaxItems=50
	// +kubebuilder:validation:items:MaxLength=253
	Orphans []string `json:"orphans,omitempty"`
	// RebootDue says that a change waits for the next boot.
	RebootDue bool `json:"rebootDue,omitempty"`
	// LastApply is the last attempt that changed the host or failed.
	LastApply *ApplyStatus `json:"lastApply,omitempty"`
	// Repairs counts the resources whose drift has been repaired.
	Repairs int64 `json:"repairs,omitempty"`
}

// ItemState is what is the matter with an item.
//
// +kubebuilder:validation:Enum=Drifted;Contested;Failing;Held
type ItemState string

// The item states.
const (
	ItemDrifted   ItemState = "Drifted"
	ItemContested ItemState = "Contested"
	ItemFailing   ItemState = "Failing"
	ItemHeld      ItemState = "Held"
)

// ItemStatus is an item that needs attention.
type ItemStatus struct {
	// ID is the item's or the resource's, such as sysctl:vm.swappiness.
	// +kubebuilder:validation:MaxLength=1000
	ID string `json:"id"`
	// Config names the NodeConfig that declares it.
	// +kubebuilder:validation:MaxLength=253
	Config string `json:"config,omitempty"`
	// State is Drifted, Contested, Failing or Held.
	State ItemState `json:"state"`
	// Message gives the cause. It never holds a file's content.
	// +kubebuilder:validation:MaxLength=1000
	Message string `json:"message,omitempty"`
}

// ApplyStatus is one attempt to apply a revision.
type ApplyStatus struct {
	// Time is when it began.
	Time metav1.MicroTime `json:"time"`
	// Milliseconds is how long it took.
	Milliseconds int64 `json:"milliseconds"`
	// Changes counts the resources that it changed.
	Changes int32 `json:"changes,omitempty"`
	// Disruption is none, restart, drain or reboot.
	// +kubebuilder:validation:MaxLength=16
	Disruption string `json:"disruption,omitempty"`
	// Failed says that the host was left as it was.
	Failed bool `json:"failed,omitempty"`
}
