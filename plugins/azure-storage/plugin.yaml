name: azure-storage
version: 0.1.0
description: Manages Azure storage accounts, and exports their keys to Secrets.
source: ../azure
cleanup: true
requests:
  kubernetes:
    - apiGroups: [resources.azure.com]
      resources: [resourcegroups]
      verbs: [get, list, watch]
    - apiGroups: ['']
      resources: [secrets]
      verbs: [get, list, watch, create, patch, delete]
  azure:
    - actions: [Microsoft.Storage/register/action]
    - actions: [Microsoft.Storage/storageAccounts/read, Microsoft.Storage/storageAccounts/write, Microsoft.Storage/storageAccounts/delete,
        Microsoft.Storage/storageAccounts/blobServices/containers/read, Microsoft.Storage/storageAccounts/fileServices/shares/read,
        Microsoft.Storage/storageAccounts/queueServices/queues/read, Microsoft.Storage/storageAccounts/tableServices/tables/read]
    - actions: [Microsoft.Storage/storageAccounts/listKeys/action]
      public: [/keys/*/keyName]
kinds:
  - crd: storageaccounts.yaml
    data:
      type: Microsoft.Storage/storageAccounts
      apiVersion: '2021-04-01'
      owner: {group: resources.azure.com, kind: ResourceGroup, type: Microsoft.Resources/resourceGroups}
      outside: [sku, kind, location, extendedLocation, tags, identity]
      fields:
        /identity/userAssignedIdentities: {as: identities}
        /encryption/identity/userAssignedIdentityReference: {as: reference, to: userAssignedIdentity}
        /networkAcls/resourceAccessRules/*/resourceReference: {as: reference, to: resourceId}
        /networkAcls/virtualNetworkRules/*/reference: {as: reference, to: id}
      exports:
        key1: {action: listKeys, at: /keys/keyName=key1/value}
        key2: {action: listKeys, at: /keys/keyName=key2/value}
        blobEndpoint: {at: /properties/primaryEndpoints/blob}
        dfsEndpoint: {at: /properties/primaryEndpoints/dfs}
        fileEndpoint: {at: /properties/primaryEndpoints/file}
        queueEndpoint: {at: /properties/primaryEndpoints/queue}
        tableEndpoint: {at: /properties/primaryEndpoints/table}
        webEndpoint: {at: /properties/primaryEndpoints/web}
      ensure:
        readOnly: [/properties/blobRestoreStatus, /properties/creationTime, /properties/encryption/keyvaultproperties/currentVersionedKeyIdentifier,
          /properties/encryption/keyvaultproperties/lastKeyRotationTimestamp, /properties/encryption/services/blob/lastEnabledTime,
          /properties/encryption/services/file/lastEnabledTime, /properties/encryption/services/queue/lastEnabledTime,
          /properties/encryption/services/table/lastEnabledTime, /properties/failoverInProgress, /properties/geoReplicationStats,
          /properties/keyCreationTime, /properties/lastGeoFailoverTime, /properties/primaryEndpoints,
          /properties/primaryLocation, /properties/privateEndpointConnections, /properties/secondaryEndpoints,
          /properties/secondaryLocation, /properties/statusOfPrimary, /properties/statusOfSecondary, /sku/tier]
      delete:
        contents: [blobServices/default/containers, fileServices/default/shares, queueServices/default/queues,
          tableServices/default/tables]
        bornWith: [blobServices/default/containers/$logs]
