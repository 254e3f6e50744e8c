{{- $labels := include "pintle.labels" . | fromYaml }}
{{- $rules := .Files.Get "files/host-rules.yaml" | fromYaml -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "pintle.metadata" (list . "pintle" dict) | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- include "pintle.role" (dict "root" . "labels" $labels "name" "pintle" "rules" $rules.ClusterRole "account" "pintle") }}
{{- include "pintle.role" (dict "root" . "labels" $labels "name" "pintle" "namespace" .Release.Namespace "rules" $rules.Role "account" "pintle") }}
