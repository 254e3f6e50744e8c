name: arm
version: 0.1.0
description: Manages, updates, acts on and reads any ARM type, in ARM's own shape.
cleanup: true
# So that an installer can add the kinds that objects may name, and the answers of actions that are no secret.
takesGranted: true
requests:
  kubernetes:
    - apiGroups: [resources.azure.com, storage.azure.com, documentdb.azure.com, sql.azure.com, apps.mycompany.com]
      resources: ['*']
      verbs: [get, list, watch]
    - apiGroups: ['']
      resources: [configmaps]
      verbs: [get, list, watch, create, patch, delete]
    - apiGroups: ['']
      resources: [secrets]
      verbs: [get, list, watch, create, patch]
  azure:
    - actions: ['*/read', '*/write', '*/delete', '*/action']
azureSecrets:
  - {type: '*', at: [/**], mixed: true}
kinds:
  - crd: armresources.yaml
    secretRefs: &secrets [/spec/bodyFrom/*/secretKeyRef]
    # What a spec would have to say about these types to be safe.
    data: &types
      - types: [Microsoft.Web/sites/config, Microsoft.Web/sites/slots/config]
        defaults: {bornWithParent: true}
      - types: [Microsoft.Web/sites/config, Microsoft.Web/sites/slots/config]
        names: [appsettings, authsettings, azurestorageaccounts, connectionstrings, metadata, pushsettings]
        defaults: {readAction: list}
      - types: [Microsoft.Web/sites]
        defaults:
          deletion:
            contents: [slots]
            query: {deleteEmptyServerFarm: 'false'}
      - types: [Microsoft.Storage/storageAccounts/blobServices, Microsoft.Storage/storageAccounts/fileServices,
          Microsoft.Storage/storageAccounts/queueServices, Microsoft.Storage/storageAccounts/tableServices]
        defaults: {bornWithParent: true}
      - types: [Microsoft.Storage/storageAccounts]
        defaults:
          deletion:
            contents: [blobServices/default/containers, fileServices/default/shares, queueServices/default/queues,
              tableServices/default/tables]
            bornWith: [blobServices/default/containers/$logs]
      - types: [Microsoft.DocumentDB/databaseAccounts]
        defaults:
          deletion:
            contents: [sqlDatabases, mongodbDatabases, cassandraKeyspaces, gremlinDatabases, tables]
      - types: [Microsoft.Sql/servers]
        defaults:
          deletion:
            contents: [databases, elasticPools]
            bornWith: [databases/master]
  - {crd: armupdates.yaml, secretRefs: *secrets, data: *types}
  - {crd: armactions.yaml, secretRefs: *secrets}
  - {crd: armqueries.yaml, secretRefs: *secrets}
