apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: azurewebapps.apps.mycompany.com}
spec:
  group: apps.mycompany.com
  scope: Namespaced
  names:
    kind: AzureWebApp
    plural: azurewebapps
    categories: [azure]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: State, type: string, jsonPath: .status.state}
        - {name: URL, type: string, jsonPath: .status.url}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message', priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: An App Service plan, a Linux site with its app settings, and an autoscale setting.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [resourceGroup, location]
              properties:
                resourceGroup:
                  description: A ResourceGroup in this namespace or, if there is none, the name of a group in Azure.
                  type: string
                location: {type: string}
                azureName: {type: string, description: The name of the site. By default that of the object.}
                runtime: {type: string, description: Such as NODE|20-lts. It is used if there is no image.}
                image: {type: string, description: The container to run.}
                appServicePlanSku: {type: string, description: By default S1.}
                environmentVariables:
                  type: object
                  additionalProperties: {type: string}
                scaling:
                  type: object
                  required: [maxInstances]
                  properties:
                    minInstances: {type: integer, minimum: 1, maximum: 100, description: By default 1.}
                    maxInstances: {type: integer, minimum: 1, maximum: 100}
            status:
              type: object
              properties:
                state: {type: string, description: 'As Azure tells it, such as Running or Stopped.'}
                url: {type: string}
                resourceId: {type: string, description: The site's ARM id.}
                id: {type: string, description: 'The same, where other kinds look for it.'}
                principalId: {type: string, description: 'Of the site''s managed identity, for access to Key Vault.'}
