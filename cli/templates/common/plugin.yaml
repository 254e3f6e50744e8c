name: "{{name}}"
version: 0.1.0
description: Keeps the message of each {{kind}} in a ConfigMap.
kinds:
  - crd: crd.yaml
requests:
  kubernetes:
    - apiGroups: [""]
      resources: [configmaps]
      verbs: [get, list, watch, create, patch, delete]
