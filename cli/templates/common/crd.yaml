apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: "{{plural}}.{{group}}"
spec:
  group: "{{group}}"
  scope: Namespaced
  names: {kind: "{{kind}}", plural: "{{plural}}"}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [message]
              properties:
                message:
                  description: The text to keep in the ConfigMap.
                  type: string
            status:
              type: object
              properties:
                length:
                  description: The size of the message in UTF-8 bytes.
                  type: integer
