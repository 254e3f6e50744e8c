{{- $selector := include "pintle.selector" . | fromYaml }}
{{- $hasTrust := or .Values.requireSignature .Values.extraCACertificates }}
{{- $trustSum := pick .Values "requireSignature" "extraCACertificates" | toJson | sha256sum -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "pintle.metadata" (list . "pintle" $selector) | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels:
        {{- merge (include "pintle.labels" . | fromYaml) $selector (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      # The host reads keys and certificates when it starts.
      annotations: {{ merge (dict "checksum/trust" $trustSum) (.Values.podAnnotations | default dict) | toJson }}
    spec:
      serviceAccountName: pintle
      {{- include "pintle.pod" . | nindent 6 }}
      {{- with .Values.affinity }}
      affinity: {{ toJson . }}
      {{- end }}
      topologySpreadConstraints:
        {{- range .Values.topologySpreadConstraints }}
        - {{ toJson . }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {{ toJson $selector }}}
          matchLabelKeys: [pod-template-hash]
        {{- end }}
        {{- end }}
      containers:
        - name: host
          {{- include "pintle.container" . | nindent 10 }}
          args:
            - --listen=0.0.0.0:8080
            - --namespace={{ .Release.Namespace }}
            {{- with .Values.azureSyncPeriod }}
            - {{ printf "--resync=%s" . | toJson }}
            {{- end }}
            {{- range $index, $_ := .Values.requireSignature }}
            - --require-signature=/etc/pintle/cosign-{{ $index }}.pub
            {{- end }}
          env:
            - {name: AZURE_FEDERATED_TOKEN_FILE, value: /var/run/secrets/pintle.dev/azure-token}
            {{- with .Values.logLevel }}
            - {name: RUST_LOG, value: {{ toJson . }}}
            {{- end }}
            {{- if .Values.extraCACertificates }}
            # The image names the public roots in SSL_CERT_FILE.
            - {name: SSL_CERT_DIR, value: /etc/pintle}
            {{- end }}
            {{- with .Values.tracing.endpoint }}
            - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: {{ toJson . }}}
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080, protocol: TCP}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: cache, mountPath: /var/cache/pintle}
            - {name: azure-token, mountPath: /var/run/secrets/pintle.dev, readOnly: true}
            {{- if $hasTrust }}
            - {name: trust, mountPath: /etc/pintle, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        # Compiled plugins are mapped from here, so it must allow execution.
        - name: cache
          emptyDir: { {{- with .Values.cacheSizeLimit }}sizeLimit: {{ toJson . }}{{ end -}} }
        # For every AzureIdentity with workload identity, not only the chart's.
        - name: azure-token
          projected:
            sources:
              - serviceAccountToken:
                  path: azure-token
                  audience: {{ toJson .Values.workloadIdentityAudience }}
                  expirationSeconds: 3600
        {{- if $hasTrust }}
        - name: trust
          configMap: {name: pintle-trust}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
