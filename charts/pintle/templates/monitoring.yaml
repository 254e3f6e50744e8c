{{- $selector := include "pintle.selector" . | fromYaml -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "pintle.metadata" (list . "pintle" $selector) | nindent 2 }}
spec:
  # Each replica has metrics of its own.
  clusterIP: None
  selector: {{ toJson $selector }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics, protocol: TCP}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "pintle.metadata" (list . "pintle" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{ toJson $selector }}
  endpoints:
    - port: metrics
      {{- with .Values.serviceMonitor.interval }}
      interval: {{ toJson . }}
      {{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "pintle.metadata" (list . "pintle" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.grafanaDashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "pintle.metadata" (list . "pintle-dashboard" .Values.grafanaDashboard.labels) | nindent 2 }}
data:
  pintle.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
