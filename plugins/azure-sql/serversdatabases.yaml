# The fields are Azure Service Operator's. Their types are from Azure/bicep-types-az (MIT licence).
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: serversdatabases.sql.azure.com}
spec:
  group: sql.azure.com
  scope: Namespaced
  names:
    kind: ServersDatabase
    plural: serversdatabases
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
                autoPauseDelay: {type: integer}
                catalogCollation: {type: string}
                collation: {type: string}
                createMode: {type: string}
                elasticPoolReference:
                  type: object
                  required: [armId]
                  properties:
                    armId: {type: string}
                federatedClientId: {type: string}
                highAvailabilityReplicaCount: {type: integer}
                identity:
                  type: object
                  properties:
                    type: {type: string}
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
                isLedgerOn: {type: boolean}
                licenseType: {type: string}
                location: {type: string}
                longTermRetentionBackupResourceReference:
                  type: object
                  required: [armId]
                  properties:
                    armId: {type: string}
                maintenanceConfigurationId: {type: string}
                maxSizeBytes: {type: integer}
                minCapacity: {type: number}
                readScale: {type: string}
                recoverableDatabaseReference:
                  type: object
                  required: [armId]
                  properties:
                    armId: {type: string}
                recoveryServicesRecoveryPointReference:
                  type: object
                  required: [armId]
                  properties:
                    armId: {type: string}
                requestedBackupStorageRedundancy: {type: string}
                restorableDroppedDatabaseReference:
                  type: object
                  required: [armId]
                  properties:
                    armId: {type: string}
                restorePointInTime: {type: string}
                sampleName: {type: string}
                secondaryType: {type: string}
                sku:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    tier: {type: string}
                    size: {type: string}
                    family: {type: string}
                    capacity: {type: integer}
                sourceDatabaseDeletionDate: {type: string}
                sourceDatabaseReference:
                  type: object
                  required: [armId]
                  properties:
                    armId: {type: string}
                sourceResourceReference:
                  type: object
                  required: [armId]
                  properties:
                    armId: {type: string}
                tags:
                  type: object
                  additionalProperties: {type: string}
                zoneRedundant: {type: boolean}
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
