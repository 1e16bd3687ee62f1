{{- $metrics := list . "metrics" -}}
apiVersion: v1
kind: Service
{{ include "keelson.metadata" $metrics }}
spec:
  selector:
    {{- include "keelson.selector" (list . "controller") | nindent 4 }}
  ports:
    - {name: https, port: 8443, targetPort: metrics}
{{- with .Values.metrics.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "keelson.name" $metrics }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (include "keelson.labels" $metrics | fromYaml) .labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "keelson.selector" $metrics | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      interval: {{ .interval }}
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig: {{ .tlsConfig | default (dict "insecureSkipVerify" true) | toJson }}
{{- end }}
{{- end }}
