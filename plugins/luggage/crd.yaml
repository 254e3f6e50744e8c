apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: luggages.examples.pintle.dev
spec:
  group: examples.pintle.dev
  scope: Namespaced
  names: {kind: Luggage, plural: luggages, singular: luggage}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: A trunk, whose contents are listed in the ConfigMap NAME-packing-list.
          type: object
          properties:
            spec:
              type: object
              properties:
                owner: {type: string}
                temperament: {type: string, enum: [Loyal, Grumpy, Hungry]}
                capacityKg:
                  description: The most that it carries. By default there is no limit.
                  type: number
                  minimum: 0
                items:
                  type: array
                  items:
                    type: object
                    required: [name, weightKg]
                    properties:
                      name:
                        description: Unique, and made of ASCII letters, digits, "-", "_" and ".".
                        type: string
                      weightKg: {type: number, minimum: 0, maximum: 1000000}
            status:
              type: object
              properties:
                itemCount: {type: integer}
                totalWeightKg: {type: number}
