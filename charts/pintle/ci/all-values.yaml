# Turns on every template, for `helm lint` and the tests.
image: {repository: registry.example.com/pintle/host}
firstPartyPlugins: {repository: registry.example.com/pintle/plugins, pullSecret: registry}
plugins:
  azure-resources: true
  luggage:
    namespaces: [shop]
    extraGrants: {definesGroups: [shop.example.com]}
requireSignature: [a key]
extraCACertificates: a certificate
azureSubscriptionID: 00000000-0000-0000-0000-000000000000
azureTenantID: example.com
azureClientID: 00000000-0000-0000-0000-000000000000
azureClientSecret: not-a-secret
tracing: {endpoint: "http://collector.monitoring:4318"}
serviceMonitor: {enabled: true}
prometheusRule: {enabled: true}
grafanaDashboard: {enabled: true}
networkPolicy:
  enabled: true
  metricsFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
