{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "crd/*.yaml" }}
{{ $.Files.Get $path }}
{{- end }}
{{- end }}
