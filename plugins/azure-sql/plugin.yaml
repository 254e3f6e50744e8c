name: azure-sql
version: 0.1.0
description: Manages Azure SQL servers and databases.
source: ../azure
cleanup: true
requests:
  kubernetes:
    - apiGroups: [resources.azure.com]
      resources: [resourcegroups]
      verbs: [get, list, watch]
    - apiGroups: ['']
      resources: [secrets]
      verbs: [get, list, watch]
  azure:
    - actions: [Microsoft.Sql/register/action]
    - actions: [Microsoft.Sql/servers/read, Microsoft.Sql/servers/write, Microsoft.Sql/servers/delete,
        Microsoft.Sql/servers/databases/read, Microsoft.Sql/servers/databases/write, Microsoft.Sql/servers/databases/delete,
        Microsoft.Sql/servers/elasticPools/read]
azureSecrets:
  - type: Microsoft.Sql/servers
    at: [/properties/administratorLoginPassword]
kinds:
  - crd: servers.yaml
    secretRefs: [/spec/administratorLoginPassword]
    data:
      type: Microsoft.Sql/servers
      apiVersion: '2021-11-01'
      owner: {group: resources.azure.com, kind: ResourceGroup, type: Microsoft.Resources/resourceGroups}
      outside: [identity, location, tags]
      fields:
        /identity/userAssignedIdentities: {as: identities}
        /administratorLoginPassword: {as: secret}
        /primaryUserAssignedIdentityReference: {as: reference, to: primaryUserAssignedIdentityId}
      ensure:
        readOnly: [/kind, /properties/fullyQualifiedDomainName, /properties/privateEndpointConnections,
          /properties/state, /properties/workspaceFeature]
      delete:
        contents: [databases, elasticPools]
        bornWith: [databases/master]
  - crd: serversdatabases.yaml
    data:
      type: Microsoft.Sql/servers/databases
      apiVersion: '2021-11-01'
      owner: {group: sql.azure.com, kind: Server, type: Microsoft.Sql/servers}
      outside: [sku, identity, location, tags]
      fields:
        /identity/userAssignedIdentities: {as: identities}
        /elasticPoolReference: {as: reference, to: elasticPoolId}
        /sourceDatabaseReference: {as: reference, to: sourceDatabaseId}
        /recoveryServicesRecoveryPointReference: {as: reference, to: recoveryServicesRecoveryPointId}
        /longTermRetentionBackupResourceReference: {as: reference, to: longTermRetentionBackupResourceId}
        /recoverableDatabaseReference: {as: reference, to: recoverableDatabaseId}
        /restorableDroppedDatabaseReference: {as: reference, to: restorableDroppedDatabaseId}
        /sourceResourceReference: {as: reference, to: sourceResourceId}
      ensure:
        writeOnly: [/properties/createMode, /properties/sampleName, /properties/sourceDatabaseId, /properties/restorePointInTime,
          /properties/sourceDatabaseDeletionDate, /properties/recoveryServicesRecoveryPointId, /properties/longTermRetentionBackupResourceId,
          /properties/recoverableDatabaseId, /properties/restorableDroppedDatabaseId, /properties/sourceResourceId]
        shownAt: {/sku/name: /properties/requestedServiceObjectiveName}
        readOnly: [/kind, /managedBy, /properties/creationDate, /properties/currentBackupStorageRedundancy,
          /properties/currentServiceObjectiveName, /properties/currentSku, /properties/databaseId, /properties/defaultSecondaryLocation,
          /properties/earliestRestoreDate, /properties/failoverGroupId, /properties/isInfraEncryptionEnabled,
          /properties/maxLogSizeBytes, /properties/pausedDate, /properties/requestedServiceObjectiveName,
          /properties/resumedDate, /properties/status]
      delete:
        contents: []
