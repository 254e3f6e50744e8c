# Generated: PINTLE_UPDATE_CHART=1 cargo xtask test --test helm -- generated
plugins:
  arm:
    grants:
      kubernetes:
      - apiGroups:
        - arm.pintle.dev
        resources:
        - armresources
        - armupdates
        - armactions
        - armqueries
        verbs:
        - patch
        unowned: true
      - apiGroups:
        - resources.azure.com
        - storage.azure.com
        - documentdb.azure.com
        - sql.azure.com
        - apps.mycompany.com
        resources:
        - "*"
        verbs:
        - get
        - list
        - watch
      - apiGroups:
        - ""
        resources:
        - configmaps
        verbs:
        - get
        - list
        - watch
        - create
        - patch
        - delete
      - apiGroups:
        - ""
        resources:
        - secrets
        verbs:
        - get
        - list
        - watch
        - create
        - patch
      azure:
      - actions:
        - "*/read"
        - "*/write"
        - "*/delete"
        - "*/action"
    kinds:
    - group: arm.pintle.dev
      resource: armresources
      namespaced: true
    - group: arm.pintle.dev
      resource: armupdates
      namespaced: true
    - group: arm.pintle.dev
      resource: armactions
      namespaced: true
    - group: arm.pintle.dev
      resource: armqueries
      namespaced: true
    cleanup: true
  azure-documentdb:
    grants:
      kubernetes:
      - apiGroups:
        - resources.azure.com
        resources:
        - resourcegroups
        verbs:
        - get
        - list
        - watch
      - apiGroups:
        - ""
        resources:
        - secrets
        verbs:
        - get
        - list
        - watch
        - create
        - patch
        - delete
      azure:
      - actions:
        - Microsoft.DocumentDB/register/action
      - actions:
        - Microsoft.DocumentDB/databaseAccounts/read
        - Microsoft.DocumentDB/databaseAccounts/write
        - Microsoft.DocumentDB/databaseAccounts/delete
        - Microsoft.DocumentDB/databaseAccounts/sqlDatabases/read
        - Microsoft.DocumentDB/databaseAccounts/mongodbDatabases/read
        - Microsoft.DocumentDB/databaseAccounts/cassandraKeyspaces/read
        - Microsoft.DocumentDB/databaseAccounts/gremlinDatabases/read
        - Microsoft.DocumentDB/databaseAccounts/tables/read
        - Microsoft.DocumentDB/databaseAccounts/listKeys/action
    kinds:
    - group: documentdb.azure.com
      resource: databaseaccounts
      namespaced: true
    cleanup: true
  azure-resources:
    grants:
      azure:
      - actions:
        - Microsoft.Resources/subscriptions/resourceGroups/read
        - Microsoft.Resources/subscriptions/resourceGroups/write
        - Microsoft.Resources/subscriptions/resourceGroups/delete
        - Microsoft.Resources/subscriptions/resourceGroups/resources/read
    kinds:
    - group: resources.azure.com
      resource: resourcegroups
      namespaced: true
    cleanup: true
  azure-sql:
    grants:
      kubernetes:
      - apiGroups:
        - resources.azure.com
        resources:
        - resourcegroups
        verbs:
        - get
        - list
        - watch
      - apiGroups:
        - ""
        resources:
        - secrets
        verbs:
        - get
        - list
        - watch
      azure:
      - actions:
        - Microsoft.Sql/register/action
      - actions:
        - Microsoft.Sql/servers/read
        - Microsoft.Sql/servers/write
        - Microsoft.Sql/servers/delete
        - Microsoft.Sql/servers/databases/read
        - Microsoft.Sql/servers/databases/write
        - Microsoft.Sql/servers/databases/delete
        - Microsoft.Sql/servers/elasticPools/read
    kinds:
    - group: sql.azure.com
      resource: servers
      namespaced: true
    - group: sql.azure.com
      resource: serversdatabases
      namespaced: true
    cleanup: true
  azure-storage:
    grants:
      kubernetes:
      - apiGroups:
        - resources.azure.com
        resources:
        - resourcegroups
        verbs:
        - get
        - list
        - watch
      - apiGroups:
        - ""
        resources:
        - secrets
        verbs:
        - get
        - list
        - watch
        - create
        - patch
        - delete
      azure:
      - actions:
        - Microsoft.Storage/register/action
      - actions:
        - Microsoft.Storage/storageAccounts/read
        - Microsoft.Storage/storageAccounts/write
        - Microsoft.Storage/storageAccounts/delete
        - Microsoft.Storage/storageAccounts/blobServices/containers/read
        - Microsoft.Storage/storageAccounts/fileServices/shares/read
        - Microsoft.Storage/storageAccounts/queueServices/queues/read
        - Microsoft.Storage/storageAccounts/tableServices/tables/read
      - actions:
        - Microsoft.Storage/storageAccounts/listKeys/action
        public:
        - /keys/*/keyName
    kinds:
    - group: storage.azure.com
      resource: storageaccounts
      namespaced: true
    cleanup: true
  azure-webapp:
    grants:
      kubernetes:
      - apiGroups:
        - resources.azure.com
        resources:
        - resourcegroups
        verbs:
        - get
        - list
        - watch
      azure:
      - actions:
        - Microsoft.Resources/subscriptions/resourceGroups/read
        - Microsoft.Web/register/action
        - Microsoft.Web/serverfarms/read
        - Microsoft.Web/serverfarms/write
        - Microsoft.Web/serverfarms/delete
        - Microsoft.Web/sites/read
        - Microsoft.Web/sites/write
        - Microsoft.Web/sites/delete
        - Microsoft.Web/sites/slots/read
        - Microsoft.Web/sites/config/read
        - Microsoft.Web/sites/config/write
        - Microsoft.Web/sites/config/delete
        - Microsoft.Web/sites/config/list/action
        - Microsoft.Insights/register/action
        - Microsoft.Insights/autoscalesettings/read
        - Microsoft.Insights/autoscalesettings/write
        - Microsoft.Insights/autoscalesettings/delete
    kinds:
    - group: apps.mycompany.com
      resource: azurewebapps
      namespaced: true
    cleanup: true
  luggage:
    grants:
      kubernetes:
      - apiGroups:
        - ""
        resources:
        - configmaps
        verbs:
        - get
        - list
        - watch
        - create
        - patch
        - delete
    kinds:
    - group: examples.pintle.dev
      resource: luggages
      namespaced: true
    cleanup: false
  secret-replicator:
    grants:
      kubernetes:
      - apiGroups:
        - ""
        resources:
        - secrets
        verbs:
        - get
        - list
        - watch
        - create
        - patch
        - delete
        namespaces:
        - "*"
      - apiGroups:
        - ""
        resources:
        - namespaces
        verbs:
        - get
        - list
        - watch
        clusterScoped: true
    kinds: []
    cleanup: true
