# The fields are Azure Service Operator's. Their types are from Azure/bicep-types-az (MIT licence).
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: resourcegroups.resources.azure.com}
spec:
  group: resources.azure.com
  scope: Namespaced
  names:
    kind: ResourceGroup
    plural: resourcegroups
    categories: [azure]
  versions:
    - name: v1api20200601
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [location]
              properties:
                azureName: {type: string, minLength: 1}
                location: {type: string}
                managedBy: {type: string}
                tags:
                  type: object
                  additionalProperties: {type: string}
                operatorSpec:
                  type: object
                  properties:
                    secrets:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                        - {rule: 'false', message: Pintle does not support this field; remove it}
                    configMaps:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                        - {rule: 'false', message: Pintle does not support this field; remove it}
                    configMapExpressions:
                      type: array
                      items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      x-kubernetes-validations:
                        - {rule: 'false', message: Pintle does not support this field; remove it}
                    secretExpressions:
                      type: array
                      items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      x-kubernetes-validations:
                        - {rule: 'false', message: Pintle does not support this field; remove it}
