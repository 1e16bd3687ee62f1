{{- if .Values.criticalPodQuota -}}
apiVersion: v1
kind: ResourceQuota
{{ include "keelson.metadata" (list . "critical-pods") }}
spec:
  hard: {pods: 1M}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}
{{- end }}
