{{- if include "pintle.hasIdentity" . }}
{{- with .Values }}
apiVersion: pintle.dev/v1alpha1
kind: AzureIdentity
metadata:
  name: default
  labels:
    {{- include "pintle.labels" $ | nindent 4 }}
  annotations:
    # Claims name the identity. Deleted, it would wait for them, and refuse new resources after a reinstall.
    helm.sh/resource-policy: keep
spec:
  subscriptionId: {{ toJson .azureSubscriptionID }}
  tenantId: {{ toJson .azureTenantID }}
  clientId: {{ toJson .azureClientID }}
  auth:
    {{- if .useWorkloadIdentityAuth }}
    workloadIdentity: {}
    {{- else if .azureClientSecret }}
    clientSecret: {name: pintle-azure, key: AZURE_CLIENT_SECRET}
    {{- else }}
    clientSecret: {{ toJson .azureExistingSecret }}
    {{- end }}
  namespaces: {{ .azureTargetNamespaces | default list | toJson }}
  clusterScoped: {{ .azureClusterScoped | default false }}
  {{- with .azureScopes }}
  scopes: {{ toJson . }}
  {{- end }}
  {{- if .azureResourceManagerEndpoint }}
  endpoints:
    resourceManager: {{ toJson .azureResourceManagerEndpoint }}
    authority: {{ toJson .azureAuthorityHost }}
    audience: {{ toJson .azureResourceManagerAudience }}
    {{- with .azureCABundle }}
    caBundle: {{ toJson . }}
    {{- end }}
  {{- end }}
{{- with .azureClientSecret }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "pintle.metadata" (list $ "pintle-azure" dict) | nindent 2 }}
data:
  AZURE_CLIENT_SECRET: {{ b64enc . | toJson }}
{{- end }}
{{- end }}
{{- end }}
