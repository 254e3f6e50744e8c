name: secret-replicator
version: 0.1.0
description: Copies labelled Secrets to the namespaces that accept them, without seeing their values.
kinds:
  - existing:
      apiVersion: v1
      kind: Secret
      resource: secrets
      selector: replicator.pintle.dev/replicate=true
cleanup: true
requests:
  kubernetes:
    - apiGroups: [""]
      resources: [secrets]
      verbs: [get, list, watch, create, patch, delete]
      namespaces: ["*"]
    - apiGroups: [""]
      resources: [namespaces]
      verbs: [get, list, watch]
      clusterScoped: true
