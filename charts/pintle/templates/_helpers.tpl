{{/* Names are fixed: a cluster has one Pintle, and `pintle install` binds roles to the account `pintle`. */}}

{{- define "pintle.selector" -}}
app.kubernetes.io/name: pintle
app.kubernetes.io/component: host
{{- end }}

{{- define "pintle.labels" -}}
app.kubernetes.io/name: pintle
app.kubernetes.io/instance: {{ .Release.Name | toJson }}
app.kubernetes.io/managed-by: {{ .Release.Service | toJson }}
{{- end }}

{{/* Takes the root, a name and more labels. The object is in the release's namespace. */}}
{{- define "pintle.metadata" -}}
{{- $root := index . 0 -}}
name: {{ index . 1 }}
namespace: {{ $root.Release.Namespace | toJson }}
labels:
  {{- merge (include "pintle.labels" $root | fromYaml) (index . 2 | default dict) | toYaml | nindent 2 }}
{{- end }}

{{- define "pintle.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end }}

{{/* What the host's pods and the CRD job's have in common. */}}
{{- define "pintle.pod" -}}
enableServiceLinks: false
securityContext: {{ .Values.podSecurityContext | toJson }}
{{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
{{- with $value }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "pintle.container" -}}
image: {{ include "pintle.image" . | toJson }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext: {{ .Values.securityContext | toJson }}
resources: {{ .Values.resources | toJson }}
{{- end }}

{{/* Not empty if the release has the AzureIdentity `default`. */}}
{{- define "pintle.hasIdentity" -}}
{{- with .Values }}
{{- if .createAzureIdentity }}
{{- if or .azureSubscriptionID .azureTenantID .azureClientID .useWorkloadIdentityAuth .azureClientSecret .azureExistingSecret.name }}true{{ end }}
{{- range (include "pintle.plugins" $ | fromJson).plugins }}{{ if .spec.grants.azure }}true{{ end }}{{ end }}
{{- end }}
{{- end }}
{{- end }}
