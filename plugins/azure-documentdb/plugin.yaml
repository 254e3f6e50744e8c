name: azure-documentdb
version: 0.1.0
description: Manages Azure Cosmos DB accounts, and exports their keys to Secrets.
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
    - actions: [Microsoft.DocumentDB/register/action]
    - actions: [Microsoft.DocumentDB/databaseAccounts/read, Microsoft.DocumentDB/databaseAccounts/write,
        Microsoft.DocumentDB/databaseAccounts/delete, Microsoft.DocumentDB/databaseAccounts/sqlDatabases/read,
        Microsoft.DocumentDB/databaseAccounts/mongodbDatabases/read, Microsoft.DocumentDB/databaseAccounts/cassandraKeyspaces/read,
        Microsoft.DocumentDB/databaseAccounts/gremlinDatabases/read, Microsoft.DocumentDB/databaseAccounts/tables/read,
        Microsoft.DocumentDB/databaseAccounts/listKeys/action]
kinds:
  - crd: databaseaccounts.yaml
    data:
      type: Microsoft.DocumentDB/databaseAccounts
      apiVersion: '2021-05-15'
      owner: {group: resources.azure.com, kind: ResourceGroup, type: Microsoft.Resources/resourceGroups}
      outside: [kind, identity, location, tags]
      fields:
        /identity/userAssignedIdentities: {as: identities}
        /virtualNetworkRules/*/reference: {as: reference, to: id}
        /backupPolicy: {as: variant}
        /networkAclBypassResourceReferences: {as: reference, to: networkAclBypassResourceIds}
      exports:
        primaryMasterKey: {action: listKeys, at: /primaryMasterKey}
        secondaryMasterKey: {action: listKeys, at: /secondaryMasterKey}
        primaryReadonlyMasterKey: {action: listKeys, at: /primaryReadonlyMasterKey}
        secondaryReadonlyMasterKey: {action: listKeys, at: /secondaryReadonlyMasterKey}
        documentEndpoint: {at: /properties/documentEndpoint}
      ensure:
        readOnly: [/properties/documentEndpoint, /properties/failoverPolicies, /properties/instanceId,
          /properties/privateEndpointConnections, /properties/readLocations, /properties/writeLocations]
      delete:
        contents: [sqlDatabases, mongodbDatabases, cassandraKeyspaces, gremlinDatabases, tables]
