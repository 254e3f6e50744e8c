name: azure-resources
version: 0.1.0
description: Manages Azure resource groups.
source: ../azure
cleanup: true
requests:
  azure:
    - actions: [Microsoft.Resources/subscriptions/resourceGroups/read, Microsoft.Resources/subscriptions/resourceGroups/write,
        Microsoft.Resources/subscriptions/resourceGroups/delete, Microsoft.Resources/subscriptions/resourceGroups/resources/read]
kinds:
  - crd: resourcegroups.yaml
    data:
      type: Microsoft.Resources/resourceGroups
      apiVersion: '2020-06-01'
      outside: [location, managedBy, tags]
