---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: nodestates.keelson.dev
spec:
  group: keelson.dev
  names:
    categories:
    - keelson
    kind: NodeState
    listKind: NodeStateList
    plural: nodestates
    shortNames:
    - nst
    singular: nodestate
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.resources
      name: Resources
      type: integer
    - jsonPath: .status.drifted
      name: Drifted
      type: integer
    - jsonPath: .spec.revision
      name: Wanted
      priority: 1
      type: string
    - jsonPath: .status.revision
      name: Applied
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          NodeState is what one node should have, written by the controller, and what it has, written by its
          agent. It is named after the Node, and goes with it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is written by the controller.
            properties:
              labels:
                additionalProperties:
                  type: string
                description: Labels are the Node's. They are here only if the revision
                  has a template.
                type: object
              release:
                description: Release names orphans of the node's for which there is
                  a config again.
                items:
                  type: string
                type: array
              revision:
                description: Revision names the NodeRevision to apply.
                type: string
              secrets:
                description: Secrets are the values that this node's items use.
                items:
                  description: SealedSecret holds some keys of a Secret, which only
                    one node can read.
                  properties:
                    data:
                      description: Data is sealed with HPKE.
                      format: byte
                      type: string
                    for:
                      description: For is the public key that Data is sealed to. Both
                        are empty until the agent has published one.
                      format: byte
                      type: string
                    name:
                      description: Name is the Secret's.
                      type: string
                    version:
                      description: Version differs when the Secret or the choice of
                        keys does. No value goes into it.
                      type: string
                  required:
                  - name
                  - version
                  type: object
                type: array
            required:
            - revision
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status is written by the node's agent, and by no other.
            properties:
              appliedGeneration:
                description: AppliedGeneration is the generation of the spec that
                  was last applied.
                format: int64
                type: integer
              conditions:
                description: Conditions are Ready, Reconciling and Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              drifted:
                description: Drifted counts the resources that are not as declared,
                  and are not being repaired.
                format: int32
                type: integer
              failedConfigs:
                description: FailedConfigs names the configs that failed, where the
                  rest of the revision could be applied without them.
                items:
                  maxLength: 253
                  type: string
                maxItems: 50
                type: array
              items:
                description: Items lists the first of those, and the items that are
                  held.
                items:
                  description: ItemStatus is an item that needs attention.
                  properties:
                    config:
                      description: Config names the NodeConfig that declares it.
                      maxLength: 253
                      type: string
                    id:
                      description: ID is the item's or the resource's, such as sysctl:vm.swappiness.
                      maxLength: 1000
                      type: string
                    message:
                      description: Message gives the cause. It never holds a file's
                        content.
                      maxLength: 1000
                      type: string
                    state:
                      description: State is Drifted, Contested, Failing or Held.
                      enum:
                      - Drifted
                      - Contested
                      - Failing
                      - Held
                      type: string
                  required:
                  - id
                  - state
                  type: object
                maxItems: 50
                type: array
              lastApply:
                description: LastApply is the last attempt that changed the host or
                  failed.
                properties:
                  changes:
                    description: Changes counts the resources that it changed.
                    format: int32
                    type: integer
                  disruption:
                    description: Disruption is none, restart, drain or reboot.
                    maxLength: 16
                    type: string
                  failed:
                    description: Failed says that the host was left as it was.
                    type: boolean
                  milliseconds:
                    description: Milliseconds is how long it took.
                    format: int64
                    type: integer
                  time:
                    description: Time is when it began.
                    format: date-time
                    type: string
                required:
                - milliseconds
                - time
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status is about.
                format: int64
                type: integer
              orphans:
                description: |-
                  Orphans names configs that stay on the host although they went with their CRD. Creating a config
                  with that name takes one over.
                items:
                  maxLength: 253
                  type: string
                maxItems: 50
                type: array
              phase:
                description: Phase sums up the conditions.
                enum:
                - Waiting
                - Applied
                - Removing
                - Drifted
                - Paused
                - Failed
                type: string
              publicKey:
                description: PublicKey is what secrets are sealed to. Its private
                  half never leaves the host.
                format: byte
                maxLength: 128
                type: string
              rebootDue:
                description: RebootDue says that a change waits for the next boot.
                type: boolean
              repairs:
                description: Repairs counts the resources whose drift has been repaired.
                format: int64
                type: integer
              resources:
                description: Resources counts what is managed.
                format: int32
                type: integer
              revision:
                description: Revision names the NodeRevision that was last applied.
                maxLength: 253
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
