# Teaches Argo CD the health of Pintle's kinds. It is a merge patch for the ConfigMap argocd-cm; see docs/gitops.md.
data:
  resource.customizations: |
    pintle.dev/Plugin: &pintle
      health.lua: |
        local status = obj.status or {}
        local conditions = {}
        for _, condition in ipairs(status.conditions or {}) do
          conditions[condition.type] = condition
        end
        local function holds(name)
          return conditions[name] ~= nil and conditions[name].status == "True"
        end
        local function health(word, name)
          return {status = word, message = conditions[name].message or ""}
        end

        if holds("Paused") then
          return health("Suspended", "Paused")
        elseif status.observedGeneration ~= obj.metadata.generation or conditions.Ready == nil then
          return {status = "Progressing", message = "Pintle has not run this generation yet"}
        elseif holds("Stalled") then
          return health("Degraded", "Stalled")
        elseif holds("Ready") then
          return health("Healthy", "Ready")
        end
        return health("Progressing", "Ready")
    pintle.dev/AzureIdentity: *pintle
    "*.pintle.dev/*": *pintle
    apps.mycompany.com/*: *pintle
    # Leave these out where Azure Service Operator serves the same groups.
    resources.azure.com/*: *pintle
    storage.azure.com/*: *pintle
    documentdb.azure.com/*: *pintle
    sql.azure.com/*: *pintle
