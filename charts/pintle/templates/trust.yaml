{{- if or .Values.requireSignature .Values.extraCACertificates }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "pintle.metadata" (list . "pintle-trust" dict) | nindent 2 }}
data:
  {{- range $index, $key := .Values.requireSignature }}
  cosign-{{ $index }}.pub: {{ toJson $key }}
  {{- end }}
  {{- with .Values.extraCACertificates }}
  ca.crt: {{ toJson . }}
  {{- end }}
{{- end }}
