name: luggage-python
version: 0.1.0
description: Keeps a packing list for each Luggage, and refuses one that is overweight.
kinds:
  - crd: ../luggage/crd.yaml
requests:
  kubernetes:
    - apiGroups: [""]
      resources: [configmaps]
      verbs: [get, list, watch, create, patch, delete]
