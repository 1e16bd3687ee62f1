{{- if eq (include "keelson.serviceAccount" (list . "agent")) (include "keelson.serviceAccount" (list . "controller")) }}
{{- fail "the agent and the controller need different service accounts, or every node could read the Secrets" }}
{{- end }}
{{- range $name := list "agent" "controller" }}
{{- if (get $.Values $name).serviceAccount.create }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "keelson.serviceAccount" (list $ $name) }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "keelson.labels" (list $ $name) | nindent 4 }}
{{- end }}
{{- end }}
