name: probe
version: 0.1.0
description: Does whatever its object's script says. For tests only.
takesGranted: true
kinds:
  - crd:
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: probes.test.pintle.dev}
      spec:
        group: test.pintle.dev
        scope: Namespaced
        names: {kind: Probe, plural: probes, singular: probe}
        versions:
          - name: v1
            served: true
            storage: true
            schema:
              openAPIV3Schema:
                type: object
                properties:
                  spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  status: {type: object, x-kubernetes-preserve-unknown-fields: true}
