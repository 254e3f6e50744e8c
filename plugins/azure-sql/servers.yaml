# The fields are Azure Service Operator's. Their types are from Azure/bicep-types-az (MIT licence).
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servers.sql.azure.com}
spec:
  group: sql.azure.com
  scope: Namespaced
  names:
    kind: Server
    plural: servers
    categories: [azure]
  versions:
    - name: v1api20211101
      served: true
      storage: true
      schema: &schema
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [owner, location]
              properties:
                azureName: {type: string, minLength: 1}
                owner:
                  type: object
                  properties:
                    name: {type: string}
                    armId: {type: string}
                  minProperties: 1
                  maxProperties: 1
                administratorLogin: {type: string}
                administratorLoginPassword:
                  type: object
                  required: [name, key]
                  properties:
                    name: {type: string}
                    key: {type: string}
                administrators:
                  type: object
                  properties:
                    administratorType: {type: string}
                    principalType: {type: string}
                    login: {type: string}
                    sid: {type: string}
                    tenantId: {type: string}
                    azureADOnlyAuthentication: {type: boolean}
                federatedClientId: {type: string}
                identity:
                  type: object
                  properties:
                    userAssignedIdentities:
                      type: array
                      items:
                        type: object
                        required: [reference]
                        properties:
                          reference:
                            type: object
                            required: [armId]
                            properties:
                              armId: {type: string}
                    type: {type: string}
                keyId: {type: string}
                location: {type: string}
                minimalTlsVersion: {type: string}
                primaryUserAssignedIdentityReference:
                  type: object
                  required: [armId]
                  properties:
                    armId: {type: string}
                publicNetworkAccess: {type: string}
                restrictOutboundNetworkAccess: {type: string}
                tags:
                  type: object
                  additionalProperties: {type: string}
                version: {type: string}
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
    - name: v20211101
      served: true
      storage: false
      schema: *schema
