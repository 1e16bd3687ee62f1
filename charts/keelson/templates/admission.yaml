{{- $agent := list . "agent" -}}
# An agent may write only the state of the node that its token names.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "keelson.name" $agent }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [keelson.dev], apiVersions: ["*"], operations: ["*"], resources: ["*/*"]}
  matchConditions:
    - name: agent
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ include "keelson.serviceAccount" $agent }}"
  validations:
    - expression: >-
        request.resource.resource == "nodestates" && request.?subResource.orValue("") == "status" &&
        request.userInfo.?extra[?"authentication.kubernetes.io/node-name"].orValue([]) == [request.name]
      message: an agent may write only the status of its own node
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "keelson.name" $agent }}
spec:
  policyName: {{ include "keelson.name" $agent }}
  validationActions: [Deny]
