name: azure-webapp
version: 0.1.0
description: Makes an App Service plan, a Linux site and its autoscaling from one AzureWebApp.
cleanup: true
requests:
  kubernetes:
    - apiGroups: [resources.azure.com]
      resources: [resourcegroups]
      verbs: [get, list, watch]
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
  - crd: crd.yaml
