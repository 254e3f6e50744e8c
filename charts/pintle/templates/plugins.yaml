{{- range $name, $plugin := (include "pintle.plugins" . | fromJson).plugins }}
{{- $account := printf "plugin-%s" $name }}
{{- $labels := set (include "pintle.labels" $ | fromYaml) "pintle.dev/plugin" $name }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "pintle.metadata" (list $ $account $labels) | nindent 2 }}
{{- if $plugin.spec.grants.definesGroups }}
{{- include "pintle.groupPolicy" (dict "root" $ "labels" $labels "name" $name "plugin" $plugin) }}
{{- end }}
{{- range $namespace, $rules := include "pintle.pluginRules" $plugin | fromJson }}
{{- include "pintle.role" (dict "root" $ "labels" $labels "name" (printf "pintle:plugin:%s" $name) "namespace" $namespace "rules" $rules "account" $account) }}
{{- end }}
{{- $impersonate := dict "apiGroups" (list "") "resources" (list "serviceaccounts") "verbs" (list "impersonate") "resourceNames" (list $account) }}
{{- include "pintle.role" (dict "root" $ "labels" $labels "name" (printf "pintle:impersonate:%s" $name) "namespace" $.Release.Namespace "rules" (list $impersonate) "account" "pintle") }}
---
apiVersion: pintle.dev/v1alpha1
kind: Plugin
metadata:
  name: {{ toJson $name }}
  labels:
    {{- include "pintle.labels" $ | nindent 4 }}
spec:
  {{- range $key, $value := $plugin.spec }}
  {{ $key }}: {{ toJson $value }}
  {{- end }}
{{- end }}
