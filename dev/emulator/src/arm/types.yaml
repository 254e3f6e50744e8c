# How each resource type behaves. catalog.rs describes the fields, and template.rs the {variables}.
# A type is looked up by its name, then by its longest `prefix/*`, then as `top-level` (directly in a group) or `nested`.

top-level:
  since: "2014-01-01"
  create: {status: 201, style: async, state: Creating}
  update: &async-update {status: 200, style: async, state: Updating}
  delete: {status: 202, style: location, state: Deleting}
  settled: Succeeded
  rules:
    - &stamped {set: {systemData: {createdAt: "{created}"}}}
  actions: &any-action
    "list*": {answer: {primaryKey: "{key:primary}", secondaryKey: "{key:secondary}"}}
    "*": {long: true}

nested:
  since: "2014-01-01"
  create: {status: 201}
  delete: {status: 200}
  actions: *any-action

"Microsoft.Authorization/*":
  since: "2015-01-01"
  create: {status: 201}
  delete: {status: 200}

"Microsoft.Network/*": &network
  since: "2015-01-01"
  create: {status: 201, style: async, state: Updating}
  update: *async-update
  delete: {status: 202, style: asyncAndLocation, state: Deleting}
  settled: Succeeded
  etag: body
  noParent: ResourceNotFound
  actions: *any-action

Microsoft.Resources/resourceGroups:
  since: "2014-01-01"
  location: required
  create: {status: 201}
  delete: {status: 202, style: location, state: Deleting}
  settled: Succeeded
  rules:
    - unless: {/name: '[\pL\pN_().-]{0,89}[\pL\pN_()-]'}
      refuse: [InvalidResourceGroup, "The group name '{name}' is invalid. Use up to 90 letters, digits or -_(). and do not end with a dot."]

Microsoft.Storage/storageAccounts:
  since: "2015-05-01"
  location: required
  nameTaken: StorageAccountAlreadyTaken
  notProvisioned: StorageAccountIsNotProvisioned
  create: {status: 202, style: location, state: Creating}
  delete: {status: 200}
  settled: Succeeded
  immutable: [/properties/isHnsEnabled]
  enums:
    /kind: [Storage, StorageV2, BlobStorage, FileStorage, BlockBlobStorage]
    /sku/name: [Standard_LRS, Standard_GRS, Standard_RAGRS, Standard_ZRS, Standard_GZRS, Standard_RAGZRS, Premium_LRS, Premium_ZRS,
      StandardV2_LRS, StandardV2_GRS, StandardV2_ZRS, StandardV2_GZRS, PremiumV2_LRS, PremiumV2_ZRS]
    /properties/accessTier: [Hot, Cool, Cold, Premium]
    /properties/minimumTlsVersion: [TLS1_0, TLS1_1, TLS1_2, TLS1_3]
  defaults:
    tags: {}
    properties:
      allowCrossTenantReplication: false
      privateEndpointConnections: []
      minimumTlsVersion: TLS1_2
      allowBlobPublicAccess: false
      networkAcls: {bypass: AzureServices, virtualNetworkRules: [], ipRules: [], defaultAction: Allow}
      supportsHttpsTrafficOnly: true
      encryption:
        services:
          file: {keyType: Account, enabled: true, lastEnabledTime: "{created}"}
          blob: {keyType: Account, enabled: true, lastEnabledTime: "{created}"}
        keySource: Microsoft.Storage
      accessTier: Hot
  rules:
    - unless: {/name: "[a-z0-9]{3,24}"}
      refuse: [AccountNameInvalid, "{name} is not a valid storage account name. Use 3 to 24 lower-case letters and digits."]
    - when: {/sku/name: ""}
      refuse: [MissingRequiredAccountProperty, "The account property sku.name is required."]
    - when: {/kind: ""}
      refuse: [MissingRequiredAccountProperty, "The account property kind is required."]
    - when: {/properties/keyPolicy/keyExpirationPeriodInDays: "-.*"}
      refuse: [InvalidValuesForRequestParameters, "keyPolicy.keyExpirationPeriodInDays cannot be negative."]
    - set:
        sku: {tier: Standard}
        properties:
          keyCreationTime: {key1: "{rotated:key1}", key2: "{rotated:key2}"}
          creationTime: "{created}"
          primaryEndpoints:
            dfs: "https://{name}.dfs.core.windows.net/"
            web: "https://{name}.z5.web.core.windows.net/"
            blob: "https://{name}.blob.core.windows.net/"
            queue: "https://{name}.queue.core.windows.net/"
            table: "https://{name}.table.core.windows.net/"
            file: "https://{name}.file.core.windows.net/"
          primaryLocation: "{location}"
          statusOfPrimary: available
    - when: {/sku/name: "Premium.*"}
      set: {sku: {tier: Premium}}
    - when: {/kind: BlobStorage}
      set: {properties: {primaryEndpoints: {web: null, queue: null, file: null}}}
  children: [blobServices/default, fileServices/default, queueServices/default, tableServices/default]
  actions:
    listKeys:
      answer: &storage-keys
        keys:
          - {creationTime: "{rotated:key1}", keyName: key1, value: "{key:key1}", permissions: FULL}
          - {creationTime: "{rotated:key2}", keyName: key2, value: "{key:key2}", permissions: FULL}
    regenerateKey:
      rotates: {field: keyName, keys: [key1, key2]}
      answer: *storage-keys

Microsoft.Storage/storageAccounts/blobServices:
  since: "2018-02-01"
  location: ignored
  defaults:
    sku: {name: Standard_LRS, tier: Standard}
    properties:
      cors: {corsRules: []}
      deleteRetentionPolicy: {allowPermanentDelete: false, enabled: false}
  rules:
    - unless: {/name: "(?i)default"}
      refuse: [InvalidResourceName, "The blob service is named default."]

Microsoft.Storage/storageAccounts/blobServices/containers:
  since: "2018-02-01"
  location: ignored
  create: {status: 201}
  delete: {status: 200}
  etag: both
  enums:
    /properties/publicAccess: [None, Blob, Container]
  defaults:
    properties: {defaultEncryptionScope: $account-encryption-key, denyEncryptionScopeOverride: false, publicAccess: None}
  rules:
    - unless: {/name: '[a-z0-9](-?[a-z0-9])+|\$(root|web|logs)'}
      refuse: &bad-container [ContainerOperationFailure, "{name} is not a valid container name. Use 3 to 63 lower-case letters, digits and single hyphens."]
    - unless: {/name: ".{3,63}"}
      refuse: *bad-container
    - set:
        properties:
          deleted: false
          remainingRetentionDays: 0
          leaseStatus: Unlocked
          leaseState: Available
          lastModifiedTime: "{changed}"
          legalHold: {hasLegalHold: false, tags: []}
          hasImmutabilityPolicy: false
          hasLegalHold: false

Microsoft.DocumentDB/databaseAccounts:
  since: "2015-04-01"
  location: required
  displayLocation: true
  nameTaken: Conflict
  create: {status: 200, style: asyncAndLocation, state: Creating}
  update: {status: 200, style: asyncAndLocation, state: Updating}
  delete: {status: 202, style: asyncAndLocation, state: Deleting, answer: {status: Enqueued}}
  settled: Succeeded
  immutable: [/kind]
  enums:
    /kind: [GlobalDocumentDB, MongoDB, Parse]
    /properties/databaseAccountOfferType: [Standard]
    /properties/consistencyPolicy/defaultConsistencyLevel: [Eventual, Session, BoundedStaleness, Strong, ConsistentPrefix]
  defaults:
    kind: GlobalDocumentDB
    tags: {}
    identity: {type: None}
    systemData: {createdAt: "{created}"}
    properties:
      publicNetworkAccess: Enabled
      enableAutomaticFailover: false
      enableMultipleWriteLocations: false
      enablePartitionKeyMonitor: false
      isVirtualNetworkFilterEnabled: false
      virtualNetworkRules: []
      disableKeyBasedMetadataWriteAccess: false
      enableFreeTier: false
      enableAnalyticalStorage: false
      defaultIdentity: FirstPartyIdentity
      networkAclBypass: None
      consistencyPolicy: {defaultConsistencyLevel: Session, maxIntervalInSeconds: 5, maxStalenessPrefix: 100}
      configurationOverrides: {EnablePerRegionPerPartitionAutoscaleOptIn: "True"}
      cors: []
      capabilities: []
      ipRules: []
      backupPolicy:
        type: Periodic
        periodicModeProperties: {backupIntervalInMinutes: 240, backupRetentionIntervalInHours: 8, backupStorageRedundancy: Geo}
      networkAclBypassResourceIds: []
  rules:
    - unless: {/name: "[a-z0-9][a-z0-9-]{1,42}[a-z0-9]"}
      refuse: [BadRequest, "{name} is not a valid account name. Use 3 to 44 lower-case letters, digits and hyphens."]
    - when: {/properties/databaseAccountOfferType: ""}
      refuse: [BadRequest, "databaseAccountOfferType is required."]
    - when: {/properties/locations/0: ""}
      refuse: [BadRequest, "locations must name at least one region."]
    - set:
        properties: {instanceId: "{guid}", EnabledApiTypes: Sql}
    - unless: {/properties/provisioningState: Creating}
      set:
        properties:
          documentEndpoint: "https://{name}.documents.azure.com:443/"
          sqlEndpoint: "https://{name}.documents.azure.com:443/"
    - when: {/kind: MongoDB}
      set:
        properties:
          EnabledApiTypes: MongoDB
          mongoEndpoint: "https://{name}.mongo.cosmos.azure.com:443/"
          configurationOverrides: {EnableBsonSchema: "True"}
    - when: {/kind: MongoDB, /properties/apiProperties: ""}
      set: {properties: {apiProperties: {serverVersion: "3.6"}}}
    - when: {/kind: MongoDB, /properties/analyticalStorageConfiguration: ""}
      set: {properties: {analyticalStorageConfiguration: {schemaType: FullFidelity}}}
    - when: {/properties/analyticalStorageConfiguration: ""}
      set: {properties: {analyticalStorageConfiguration: {schemaType: WellDefined}}}
  regions:
    from: locations
    lists:
      locations:
        item: &cosmos-region
          id: "{name}-{location}"
          locationName: "{Location}"
          documentEndpoint: "https://{name}-{location}.documents.azure.com:443/"
          provisioningState: "{state}"
          failoverPriority: "{/failoverPriority}"
          isZoneRedundant: "{/isZoneRedundant}"
      readLocations: {item: *cosmos-region}
      writeLocations: {first: 1, item: *cosmos-region}
      failoverPolicies:
        item: {id: "{name}-{location}", locationName: "{Location}", failoverPriority: "{/failoverPriority}"}
  actions:
    listKeys:
      answer:
        primaryMasterKey: "{key:primary}"
        secondaryMasterKey: "{key:secondary}"
        primaryReadonlyMasterKey: "{key:primaryReadonly}"
        secondaryReadonlyMasterKey: "{key:secondaryReadonly}"
    listConnectionStrings:
      answer:
        connectionStrings:
          - {connectionString: "AccountEndpoint={/properties/documentEndpoint};AccountKey={key:primary};", description: Primary SQL Connection String}
          - {connectionString: "AccountEndpoint={/properties/documentEndpoint};AccountKey={key:secondary};", description: Secondary SQL Connection String}
    regenerateKey:
      long: true
      rotates: {field: keyKind, keys: [primary, secondary, primaryReadonly, secondaryReadonly]}

"Microsoft.DocumentDB/databaseAccounts/*": &cosmos-child
  since: "2015-04-01"
  location: ignored
  create: &enqueued {status: 202, style: asyncAndLocation, answer: {status: Enqueued}}
  update: *enqueued
  delete: *enqueued
  noParent: ResourceNotFound
  dropped: [/properties/options, "/properties/resource/indexes/*/options"]

Microsoft.DocumentDB/databaseAccounts/sqlDatabases: &has-throughput
  <<: *cosmos-child
  children: [throughputSettings/default]
Microsoft.DocumentDB/databaseAccounts/sqlDatabases/containers: *has-throughput
Microsoft.DocumentDB/databaseAccounts/mongodbDatabases: *has-throughput
Microsoft.DocumentDB/databaseAccounts/mongodbDatabases/collections: *has-throughput

Microsoft.DocumentDB/databaseAccounts/sqlDatabases/throughputSettings: &throughput
  since: "2015-04-01"
  location: ignored
  create: *enqueued
  update: *enqueued
  noParent: ResourceNotFound
  defaults:
    properties: {resource: {throughput: 400, minimumThroughput: "400"}}
  rules:
    # Azure answers with the name of the offer, not with `default`.
    - set: {name: Qx7A}
    - {unless: {/properties/resource/autoscaleSettings: ""}, set: {properties: {resource: {minimumThroughput: "1000"}}}}
Microsoft.DocumentDB/databaseAccounts/sqlDatabases/containers/throughputSettings: *throughput
Microsoft.DocumentDB/databaseAccounts/mongodbDatabases/throughputSettings: *throughput
Microsoft.DocumentDB/databaseAccounts/mongodbDatabases/collections/throughputSettings: *throughput

Microsoft.Sql/servers:
  since: "2014-04-01"
  location: required
  nameTaken: NameAlreadyExists
  create: &upsert-server {status: 202, style: asyncAndLocation, answer: {operation: UpsertLogicalServer, startTime: "{changed}"}}
  update: *upsert-server
  delete: {status: 202, style: asyncAndLocation, answer: {operation: DropLogicalServer, startTime: "{changed}"}}
  immutable: [/properties/administratorLogin]
  enums:
    /properties/publicNetworkAccess: [Enabled, Disabled, SecuredByPerimeter]
  defaults:
    properties:
      administratorLogin: CloudSA00000000
      version: "12.0"
      privateEndpointConnections: []
      minimalTlsVersion: "1.2"
      publicNetworkAccess: Enabled
      restrictOutboundNetworkAccess: Disabled
  rules:
    - unless: {/name: "[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"}
      refuse: [InvalidServerName, "{name} is not a valid server name. Use up to 63 lower-case letters, digits and inner hyphens."]
    - onCreate: true
      when: {/properties/administratorLogin: ""}
      unless: {/properties/administrators/azureADOnlyAuthentication: "true"}
      refuse: [InvalidParameterValue, "A new server needs administratorLogin, unless it takes Entra logins only."]
    - onCreate: true
      when: {/properties/administratorLoginPassword: ""}
      unless: {/properties/administrators/azureADOnlyAuthentication: "true"}
      refuse: [InvalidParameterValue, "A new server needs administratorLoginPassword, unless it takes Entra logins only."]
    - set:
        kind: v12.0
        properties: {state: Ready, fullyQualifiedDomainName: "{name}.database.windows.net"}
  children: [databases/master]

Microsoft.Sql/servers/databases:
  since: "2014-04-01"
  location: required
  create: {status: 202, style: asyncAndLocation, answer: {operation: CreateLogicalDatabase, startTime: "{changed}"}}
  update: {status: 202, style: asyncAndLocation, answer: {operation: UpdateLogicalDatabase, startTime: "{changed}"}}
  delete: {status: 202, style: asyncAndLocation, answer: {operation: DropLogicalDatabase, startTime: "{changed}"}}
  dropped: [/properties/createMode, /properties/sampleName, /properties/sourceDatabaseId]
  immutable: [/properties/collation]
  defaults:
    properties:
      collation: SQL_Latin1_General_CP1_CI_AS
      catalogCollation: SQL_Latin1_General_CP1_CI_AS
      maxSizeBytes: 34359738368
      zoneRedundant: false
      readScale: Disabled
      requestedBackupStorageRedundancy: Geo
      maintenanceConfigurationId: "/subscriptions/{subscription}/providers/Microsoft.Maintenance/publicMaintenanceConfigurations/SQL_Default"
      isLedgerOn: false
      isInfraEncryptionEnabled: false
  rules:
    # A SKU may be named by its service objective; Azure answers with the tier's name and the objective's capacity.
    - set: {kind: "v12.0,user", properties: {currentServiceObjectiveName: "{/sku/name}"}}
    - when: {/sku/name: "|GP_Gen5_2"}
      set: {sku: {name: GP_Gen5, tier: GeneralPurpose, family: Gen5, capacity: 2}}
    - when: {/sku/name: "(GP|BC|HS)_.*"}
      set:
        kind: "v12.0,user,vcore"
        properties: {currentServiceObjectiveName: "{/sku/name}_{/sku/capacity}", maxLogSizeBytes: 193273528320}
    - {when: {/sku/name: "(GP|BC|HS)_.*", /properties/licenseType: ""}, set: {properties: {licenseType: LicenseIncluded}}}
    - {when: {/sku/name: Basic}, set: {sku: {tier: Basic, capacity: 5}}}
    - {when: {/sku/name: S0}, set: {sku: {name: Standard, tier: Standard, capacity: 10}}}
    - {when: {/sku/name: S1}, set: {sku: {name: Standard, tier: Standard, capacity: 20}}}
    - {when: {/sku/name: S2}, set: {sku: {name: Standard, tier: Standard, capacity: 50}}}
    - {when: {/sku/name: S3}, set: {sku: {name: Standard, tier: Standard, capacity: 100}}}
    - {when: {/sku/name: P1}, set: {sku: {name: Premium, tier: Premium, capacity: 125}}}
    - {when: {/sku/name: P2}, set: {sku: {name: Premium, tier: Premium, capacity: 250}}}
    - {when: {/sku/name: Premium, /sku/capacity: "125"}, set: {properties: {currentServiceObjectiveName: P1}}}
    - {when: {/sku/name: "Basic|Standard|Premium"}, set: {properties: {licenseType: null}}}
    - when: {/name: master}
      set:
        kind: "v12.0,system"
        managedBy: "{parent}"
        sku: {name: System, tier: System, family: null, capacity: 0}
        properties: {currentServiceObjectiveName: System2, maxSizeBytes: 32212254720, licenseType: null, maxLogSizeBytes: null}
    - set:
        properties:
          status: Online
          databaseId: "{guid}"
          creationDate: "{created}"
          currentSku: "{/sku}"
          requestedServiceObjectiveName: "{/properties/currentServiceObjectiveName}"
          currentBackupStorageRedundancy: "{/properties/requestedBackupStorageRedundancy}"
  actions:
    failover: {long: true}

Microsoft.Search/searchServices:
  since: "2015-02-28"
  location: required
  displayLocation: true
  nameTaken: ServiceNameUnavailable
  create: {status: 201, style: body, state: provisioning}
  delete: {status: 200}
  settled: succeeded
  etag: header
  immutable: [/sku/name]
  enums:
    /properties/publicNetworkAccess: [Enabled, Disabled]
  defaults:
    tags: {}
    properties:
      replicaCount: 1
      partitionCount: 1
      hostingMode: default
      publicNetworkAccess: Enabled
      networkRuleSet: {ipRules: [], bypass: None}
      privateEndpointConnections: []
      sharedPrivateLinkResources: []
      encryptionWithCmk: {enforcement: Unspecified, encryptionComplianceStatus: Compliant}
      disableLocalAuth: false
      authOptions: {apiKeyOnly: {}}
  rules:
    - unless: {/name: "[a-z0-9][a-z0-9-]{0,58}[a-z0-9]"}
      refuse: [BadRequest, "{name} is not a valid service name. Use 2 to 60 lower-case letters, digits and inner hyphens."]
    - set: {properties: {status: running, statusDetails: ""}}
    - {when: {/properties/provisioningState: provisioning}, set: {properties: {status: provisioning}}}
  actions:
    listAdminKeys: {answer: {primaryKey: "{key:primary}", secondaryKey: "{key:secondary}"}}
    listQueryKeys: {answer: {value: [{name: null, key: "{key:query}"}], nextLink: null}}

Microsoft.Network/virtualNetworks:
  <<: *network
  location: required
  oneAtATime: [409, AnotherOperationInProgress]
  embeds:
    - {list: subnets, child: subnets}
    - {list: virtualNetworkPeerings, child: virtualNetworkPeerings, keepsOmitted: true}
  reordered: [/properties/subnets]
  defaults:
    properties: {enableDdosProtection: false}
  rules:
    - &network-guid {set: {properties: {resourceGuid: "{guid}"}}}

Microsoft.Network/virtualNetworks/subnets:
  <<: *network
  location: ignored
  reordered: [/properties/serviceEndpoints]
  lowerCased: [/properties/networkSecurityGroup/id, /properties/routeTable/id]
  defaults:
    properties: {delegations: [], privateEndpointNetworkPolicies: Disabled, privateLinkServiceNetworkPolicies: Enabled}

Microsoft.Network/networkSecurityGroups:
  <<: *network
  location: required
  oneAtATime: [409, AnotherOperationInProgress]
  embeds: [{list: securityRules, child: securityRules}]
  reordered: [/properties/securityRules]
  rules: [*network-guid]

Microsoft.Network/networkSecurityGroups/securityRules:
  <<: *network
  location: ignored
  enums:
    /properties/access: [Allow, Deny]
    /properties/direction: [Inbound, Outbound]
  defaults:
    properties: {sourcePortRanges: [], destinationPortRanges: [], sourceAddressPrefixes: [], destinationAddressPrefixes: []}

Microsoft.Network/routeTables:
  <<: *network
  location: required
  oneAtATime: [429, RetryableError]
  embeds: [{list: routes, child: routes}]
  defaults:
    properties: {disableBgpRoutePropagation: false}
  rules: [*network-guid]

Microsoft.DesktopVirtualization/workspaces:
  since: "2019-01-23"
  location: required
  create: {status: 201}
  delete: {status: 200}
  reordered: [/properties/applicationGroupReferences]
  lowerCased: ["/properties/applicationGroupReferences/*"]
  rules: [*stamped]

Microsoft.ContainerService/managedClusters:
  since: "2017-08-31"
  location: required
  envelope: bare
  create: {status: 201, style: async, state: Creating}
  update: *async-update
  delete: &aks-delete {status: 202, style: asyncAndLocation, state: Deleting}
  settled: Succeeded
  embeds: [{list: agentPoolProfiles, child: agentPools, flat: true, keepsOmitted: true}]
  kept: [/tags, /properties/powerState, /properties/storageProfile, /properties/kubernetesVersion]
  immutable: [/properties/dnsPrefix]
  dropped: [/properties/servicePrincipalProfile/secret]
  defaults:
    sku: {tier: Free}
    properties:
      powerState: {code: Running}
      kubernetesVersion: "1.31.7"
      servicePrincipalProfile: {clientId: msi}
      nodeResourceGroup: "MC_{group}_{name}_{location}"
      enableRBAC: true
      maxAgentPools: 100
  rules:
    - set:
        id: "/subscriptions/{subscription}/resourcegroups/{group}/providers/Microsoft.ContainerService/managedClusters/{name}"
        type: Microsoft.ContainerService/ManagedClusters
        properties: {fqdn: "{/properties/dnsPrefix}-a1b2c3d4.hcp.{location}.azmk8s.io", resourceUID: "{guid}"}
  actions:
    stop: {long: true, state: Stopping, set: {properties: {powerState: {code: Stopped}}}}
    start: {long: true, state: Starting, set: {properties: {powerState: {code: Running}}}}
    listClusterAdminCredential: {answer: {kubeconfigs: [{name: clusterAdmin, value: "{key:admin}"}]}}
    listClusterUserCredential: {answer: {kubeconfigs: [{name: clusterUser, value: "{key:user}"}]}}
    "*": {long: true}

Microsoft.ContainerService/managedClusters/agentPools:
  since: "2019-02-01"
  location: ignored
  envelope: bare
  notFound: NotFound
  create: {status: 201, style: async, state: Creating}
  update: *async-update
  delete: *aks-delete
  settled: Succeeded
  kept: [/properties/tags, /properties/nodeLabels, /properties/nodeTaints]
  immutable: [/properties/vmSize]
  defaults:
    properties:
      osDiskSizeGB: 128
      osDiskType: Managed
      kubeletDiskType: OS
      type: VirtualMachineScaleSets
      powerState: {code: Running}
      osType: Linux
      osSKU: Ubuntu
      enableFIPS: false
  rules:
    - when: {/properties/count: ""}
      refuse: [InvalidParameter, "The agent pool {name} needs a count, even with autoscaling."]

Microsoft.DBforPostgreSQL/flexibleServers:
  since: "2020-02-14"
  location: required
  displayLocation: true
  nameTaken: ServerNameAlreadyExists
  create: &upsert-flexible {status: 202, style: asyncAndLocation, answer: {operation: UpsertServerManagementOperationV2, startTime: "{changed}"}}
  update: *upsert-flexible
  delete: {status: 202, style: asyncAndLocation, answer: {operation: DropServerManagementOperation, startTime: "{changed}"}}
  dropped: [/properties/createMode]
  immutable: [/properties/administratorLogin]
  kept: &zones [/properties/availabilityZone, /properties/highAvailability/standbyAvailabilityZone]
  together: *zones
  enums:
    /properties/maintenanceWindow/customWindow: [Enabled, Disabled]
  defaults:
    properties:
      authConfig: {activeDirectoryAuth: Disabled, passwordAuth: Enabled}
      dataEncryption: {type: SystemManaged}
      availabilityZone: "1"
      backup: {backupRetentionDays: 7, geoRedundantBackup: Disabled}
      network: {publicNetworkAccess: Enabled}
      highAvailability: {mode: Disabled}
      maintenanceWindow: {customWindow: Disabled, dayOfWeek: 0, startHour: 0, startMinute: 0}
      replicationRole: Primary
  rules:
    - *stamped
    - set:
        properties: {state: Ready, fullyQualifiedDomainName: "{name}.postgres.database.azure.com", highAvailability: {state: Healthy}}
    - when: {/properties/highAvailability/mode: Disabled}
      set: {properties: {highAvailability: {state: NotEnabled, standbyAvailabilityZone: null}}}
  actions: *any-action

"Microsoft.DBforPostgreSQL/flexibleServers/*":
  since: "2020-02-14"
  create: &flexible-child {status: 202, style: asyncAndLocation}
  update: *flexible-child
  delete: *flexible-child

Microsoft.App/containerApps:
  since: "2022-01-01"
  location: required
  displayLocation: true
  create: &app-write {status: 201, style: async, state: InProgress}
  update: *app-write
  delete: {status: 202, style: location, state: Deleting}
  settled: Succeeded
  dropped: ["/properties/configuration/secrets/*/value"]
  defaults:
    identity: {type: None}
    properties:
      runningStatus: Running
      configuration: {activeRevisionsMode: Single, maxInactiveRevisions: 100}
  rules:
    - *stamped
    - each: /properties/configuration/secrets
      when: {/value: "", /keyVaultUrl: ""}
      refuse: [ContainerAppSecretInvalid, "The secret {/name} needs a value or a keyVaultUrl."]
  actions:
    listSecrets: {answer: {value: "{/sent/properties/configuration/secrets}"}}
    "*": {long: true}

Microsoft.Web/serverfarms:
  since: "2015-08-01"
  location: required
  displayLocation: true
  envelope: capitalized
  delete: {status: 200}
  settled: Succeeded
  neededBy: Microsoft.Web/sites
  defaults:
    kind: app
    sku: {capacity: 1}
    properties: {reserved: false, perSiteScaling: false, elasticScaleEnabled: false, isSpot: false, zoneRedundant: false}
  rules:
    - set:
        sku: {size: "{/sku/name}"}
        properties: {name: "{name}", status: Ready, geoRegion: "{Location}", resourceGroup: "{group}", createdTime: "{created}"}
    - {when: {/properties/reserved: "true"}, set: {kind: linux}}
    - {when: {/sku/name: "B[123]"}, set: {sku: {tier: Basic, family: B}}}
    - {when: {/sku/name: "S[123]"}, set: {sku: {tier: Standard, family: S}}}
    - {when: {/sku/name: "P[123]v2"}, set: {sku: {tier: PremiumV2, family: Pv2}}}
    - {when: {/sku/name: "P[0123]v3"}, set: {sku: {tier: PremiumV3, family: Pv3}}}

Microsoft.Web/sites:
  since: "2015-08-01"
  location: required
  displayLocation: true
  envelope: capitalized
  nameTaken: Conflict
  delete: {status: 200}
  etag: header
  needs: /properties/serverFarmId
  children: [config/appsettings, config/connectionstrings, config/web]
  forwards: {from: /properties/siteConfig/appSettings, to: config/appsettings}
  dropped: [/properties/siteConfig/connectionStrings]
  unlisted: [/properties/siteConfig]
  kept: [/properties/state]
  defaults:
    kind: app
    properties:
      state: Running
      enabled: true
      reserved: false
      clientAffinityEnabled: true
      clientCertEnabled: false
      siteConfig: {numberOfWorkers: 1, linuxFxVersion: "", alwaysOn: false, http20Enabled: false}
  rules:
    - set:
        properties:
          name: "{name}"
          resourceGroup: "{group}"
          defaultHostName: "{name}.azurewebsites.net"
          hostNames: ["{name}.azurewebsites.net"]
          lastModifiedTimeUtc: "{changed}"
    - {when: {/properties/enabled: "false"}, set: {properties: {state: Disabled}}}
    - {when: {/properties/enabled: "true", /properties/state: Disabled}, set: {properties: {state: Running}}}
  actions:
    stop: {set: {properties: {state: Stopped}}}
    start: {set: {properties: {state: Running}}}
    restart: {}

Microsoft.Web/sites/config:
  since: "2015-08-01"
  location: ignored
  defaults: {properties: {}}
  rules:
    - when: {/name: "(?i)appsettings|connectionstrings"}
      drop: ["/properties/*"]
  actions:
    list: {answer: {id: "{id}", name: "{name}", type: Microsoft.Web/sites/config, properties: "{/sent/properties}"}}

Microsoft.Insights/autoscaleSettings:
  since: "2014-04-01"
  location: required
  create: {status: 201}
  delete: {status: 200}
  defaults:
    tags: {}
    properties: {enabled: false, predictiveAutoscalePolicy: {scaleMode: Disabled}}
  rules:
    - set:
        id: "{parent}/providers/microsoft.insights/autoscalesettings/{name}"
        properties: {name: "{name}"}

Microsoft.ManagedIdentity/userAssignedIdentities:
  since: "2018-11-30"
  location: required
  create: &self-located {status: 201, selfLocation: true}
  delete: {status: 200}
  oneAtATime: [409, ConcurrentFederatedIdentityCredentialsWritesForSingleManagedIdentity]
  defaults: {tags: {}}
  rules:
    - set: {properties: {tenantId: "{tenant}", principalId: "{guid:principal}", clientId: "{guid:client}"}}

Microsoft.ManagedIdentity/userAssignedIdentities/federatedIdentityCredentials:
  since: "2022-01-31"
  location: ignored
  notFound: NotFound
  create: *self-located
  delete: {status: 200}

Microsoft.Authorization/roleAssignments:
  since: "2015-01-01"
  location: ignored
  notFound: RoleAssignmentNotFound
  nameTaken: RoleAssignmentUpdateNotPermitted
  create: {status: 201}
  delete: {status: 200}
  immutable: &assignment [/properties/principalId, /properties/roleDefinitionId]
  unique: {fields: *assignment, code: RoleAssignmentExists}
  defaults:
    properties: {principalType: ServicePrincipal}
  rules:
    - set: {properties: {scope: "{parent}", createdOn: "{created}", updatedOn: "{changed}"}}
    - {when: {/properties/scope: ""}, set: {properties: {scope: "/subscriptions/{subscription}"}}}

Microsoft.Automation/automationAccounts/jobs: &automation-job
  since: "2015-10-31"
  location: ignored
  create: {status: 201, style: body, state: Running}
  settled: Completed
  rules:
    - set: {properties: {creationTime: "{created}"}}
Microsoft.Automation/automationAccounts/sourceControls/sourceControlSyncJobs: *automation-job

Microsoft.KeyVault/vaults:
  since: "2015-06-01"
  location: required
  nameTaken: VaultAlreadyExists
  softDelete: deletedVaults
  create: {status: 200, style: body, state: RegisteringDns}
  delete: {status: 200}
  settled: Succeeded
  dropped: [/properties/createMode]
  defaults:
    tags: {}
    properties: {enabledForDeployment: false}
  rules:
    - *stamped
    - set: {properties: {enableSoftDelete: true, vaultUri: "https://{name}.vault.azure.net/"}}
