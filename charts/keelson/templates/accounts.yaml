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
