# The fields are Azure Service Operator's. Their types are from Azure/bicep-types-az (MIT licence).
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databaseaccounts.documentdb.azure.com}
spec:
  group: documentdb.azure.com
  scope: Namespaced
  names:
    kind: DatabaseAccount
    plural: databaseaccounts
    categories: [azure]
  versions:
    - name: v1api20210515
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [owner, locations, databaseAccountOfferType]
              properties:
                azureName: {type: string, minLength: 1}
                owner:
                  type: object
                  properties:
                    name: {type: string}
                    armId: {type: string}
                  minProperties: 1
                  maxProperties: 1
                analyticalStorageConfiguration:
                  type: object
                  properties:
                    schemaType: {type: string}
                apiProperties:
                  type: object
                  properties:
                    serverVersion: {type: string}
                backupPolicy:
                  type: object
                  properties:
                    continuous:
                      type: object
                      required: [type]
                      properties:
                        type:
                          type: string
                          enum: [Continuous]
                    periodic:
                      type: object
                      required: [type]
                      properties:
                        periodicModeProperties:
                          type: object
                          properties:
                            backupIntervalInMinutes: {type: integer}
                            backupRetentionIntervalInHours: {type: integer}
                        type:
                          type: string
                          enum: [Periodic]
                  minProperties: 1
                  maxProperties: 1
                capabilities:
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                connectorOffer: {type: string}
                consistencyPolicy:
                  type: object
                  required: [defaultConsistencyLevel]
                  properties:
                    defaultConsistencyLevel:
                      type: string
                      enum: [Eventual, Session, BoundedStaleness, Strong, ConsistentPrefix]
                    maxStalenessPrefix: {type: integer}
                    maxIntervalInSeconds: {type: integer}
                cors:
                  type: array
                  items:
                    type: object
                    required: [allowedOrigins]
                    properties:
                      allowedOrigins: {type: string}
                      allowedMethods: {type: string}
                      allowedHeaders: {type: string}
                      exposedHeaders: {type: string}
                      maxAgeInSeconds: {type: integer}
                databaseAccountOfferType:
                  type: string
                  enum: [Standard]
                defaultIdentity: {type: string}
                disableKeyBasedMetadataWriteAccess: {type: boolean}
                enableAnalyticalStorage: {type: boolean}
                enableAutomaticFailover: {type: boolean}
                enableCassandraConnector: {type: boolean}
                enableFreeTier: {type: boolean}
                enableMultipleWriteLocations: {type: boolean}
                identity:
                  type: object
                  properties:
                    type:
                      type: string
                      enum: [SystemAssigned, UserAssigned, 'SystemAssigned,UserAssigned', None]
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
                ipRules:
                  type: array
                  items:
                    type: object
                    properties:
                      ipAddressOrRange: {type: string}
                isVirtualNetworkFilterEnabled: {type: boolean}
                keyVaultKeyUri: {type: string}
                kind: {type: string}
                location: {type: string}
                locations:
                  type: array
                  items:
                    type: object
                    properties:
                      locationName: {type: string}
                      failoverPriority: {type: integer}
                      isZoneRedundant: {type: boolean}
                networkAclBypass:
                  type: string
                  enum: [None, AzureServices]
                networkAclBypassResourceReferences:
                  type: array
                  items:
                    type: object
                    required: [armId]
                    properties:
                      armId: {type: string}
                publicNetworkAccess: {type: string}
                tags:
                  type: object
                  additionalProperties: {type: string}
                virtualNetworkRules:
                  type: array
                  items:
                    type: object
                    properties:
                      reference:
                        type: object
                        required: [armId]
                        properties:
                          armId: {type: string}
                      ignoreMissingVNetServiceEndpoint: {type: boolean}
                operatorSpec:
                  type: object
                  properties:
                    secrets:
                      type: object
                      properties:
                        primaryMasterKey:
                          type: object
                          required: [name, key]
                          properties:
                            name: {type: string}
                            key: {type: string}
                        secondaryMasterKey:
                          type: object
                          required: [name, key]
                          properties:
                            name: {type: string}
                            key: {type: string}
                        primaryReadonlyMasterKey:
                          type: object
                          required: [name, key]
                          properties:
                            name: {type: string}
                            key: {type: string}
                        secondaryReadonlyMasterKey:
                          type: object
                          required: [name, key]
                          properties:
                            name: {type: string}
                            key: {type: string}
                        documentEndpoint:
                          type: object
                          required: [name, key]
                          properties:
                            name: {type: string}
                            key: {type: string}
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
