# The fields are Azure Service Operator's. Their types are from Azure/bicep-types-az (MIT licence).
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: storageaccounts.storage.azure.com}
spec:
  group: storage.azure.com
  scope: Namespaced
  names:
    kind: StorageAccount
    plural: storageaccounts
    categories: [azure]
  versions:
    - name: v1api20210401
      served: true
      storage: true
      schema: &schema
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [owner, sku, kind, location]
              properties:
                azureName: {type: string, minLength: 1}
                owner:
                  type: object
                  properties:
                    name: {type: string}
                    armId: {type: string}
                  minProperties: 1
                  maxProperties: 1
                accessTier:
                  type: string
                  enum: [Hot, Cool]
                allowBlobPublicAccess: {type: boolean}
                allowCrossTenantReplication: {type: boolean}
                allowSharedKeyAccess: {type: boolean}
                azureFilesIdentityBasedAuthentication:
                  type: object
                  required: [directoryServiceOptions]
                  properties:
                    directoryServiceOptions: {type: string}
                    activeDirectoryProperties:
                      type: object
                      required: [domainName, netBiosDomainName, forestName, domainGuid, domainSid, azureStorageSid]
                      properties:
                        domainName: {type: string}
                        netBiosDomainName: {type: string}
                        forestName: {type: string}
                        domainGuid: {type: string}
                        domainSid: {type: string}
                        azureStorageSid: {type: string}
                    defaultSharePermission: {type: string}
                customDomain:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    useSubDomainName: {type: boolean}
                encryption:
                  type: object
                  required: [keySource]
                  properties:
                    services:
                      type: object
                      properties:
                        blob:
                          type: object
                          properties:
                            enabled: {type: boolean}
                            keyType: {type: string}
                        file:
                          type: object
                          properties:
                            enabled: {type: boolean}
                            keyType: {type: string}
                        table:
                          type: object
                          properties:
                            enabled: {type: boolean}
                            keyType: {type: string}
                        queue:
                          type: object
                          properties:
                            enabled: {type: boolean}
                            keyType: {type: string}
                    keySource: {type: string}
                    requireInfrastructureEncryption: {type: boolean}
                    keyvaultproperties:
                      type: object
                      properties:
                        keyname: {type: string}
                        keyversion: {type: string}
                        keyvaulturi: {type: string}
                    identity:
                      type: object
                      properties:
                        userAssignedIdentityReference:
                          type: object
                          required: [armId]
                          properties:
                            armId: {type: string}
                extendedLocation:
                  type: object
                  properties:
                    name: {type: string}
                    type: {type: string}
                identity:
                  type: object
                  required: [type]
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
                isHnsEnabled: {type: boolean}
                isNfsV3Enabled: {type: boolean}
                keyPolicy:
                  type: object
                  required: [keyExpirationPeriodInDays]
                  properties:
                    keyExpirationPeriodInDays: {type: integer}
                kind: {type: string}
                largeFileSharesState: {type: string}
                location: {type: string}
                minimumTlsVersion: {type: string}
                networkAcls:
                  type: object
                  required: [defaultAction]
                  properties:
                    bypass: {type: string}
                    resourceAccessRules:
                      type: array
                      items:
                        type: object
                        properties:
                          tenantId: {type: string}
                          resourceReference:
                            type: object
                            required: [armId]
                            properties:
                              armId: {type: string}
                    virtualNetworkRules:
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
                          action:
                            type: string
                            enum: [Allow]
                          state: {type: string}
                    ipRules:
                      type: array
                      items:
                        type: object
                        required: [value]
                        properties:
                          value: {type: string}
                          action:
                            type: string
                            enum: [Allow]
                    defaultAction:
                      type: string
                      enum: [Allow, Deny]
                routingPreference:
                  type: object
                  properties:
                    routingChoice: {type: string}
                    publishMicrosoftEndpoints: {type: boolean}
                    publishInternetEndpoints: {type: boolean}
                sasPolicy:
                  type: object
                  required: [sasExpirationPeriod, expirationAction]
                  properties:
                    sasExpirationPeriod: {type: string}
                    expirationAction: {type: string}
                sku:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                supportsHttpsTrafficOnly: {type: boolean}
                tags:
                  type: object
                  additionalProperties: {type: string}
                operatorSpec:
                  type: object
                  properties:
                    secrets:
                      type: object
                      properties:
                        key1:
                          type: object
                          required: [name, key]
                          properties:
                            name: {type: string}
                            key: {type: string}
                        key2:
                          type: object
                          required: [name, key]
                          properties:
                            name: {type: string}
                            key: {type: string}
                        blobEndpoint:
                          type: object
                          required: [name, key]
                          properties:
                            name: {type: string}
                            key: {type: string}
                        dfsEndpoint:
                          type: object
                          required: [name, key]
                          properties:
                            name: {type: string}
                            key: {type: string}
                        fileEndpoint:
                          type: object
                          required: [name, key]
                          properties:
                            name: {type: string}
                            key: {type: string}
                        queueEndpoint:
                          type: object
                          required: [name, key]
                          properties:
                            name: {type: string}
                            key: {type: string}
                        tableEndpoint:
                          type: object
                          required: [name, key]
                          properties:
                            name: {type: string}
                            key: {type: string}
                        webEndpoint:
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
    - name: v20210401
      served: true
      storage: false
      schema: *schema
