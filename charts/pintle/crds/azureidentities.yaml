# Generated from host/api: PINTLE_UPDATE_CRDS=1 cargo test -p pintle-api
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: azureidentities.pintle.dev
spec:
  group: pintle.dev
  names:
    kind: AzureIdentity
    plural: azureidentities
    singular: azureidentity
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[0].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[0].reason
      name: Reason
      type: string
    - jsonPath: .spec.subscriptionId
      name: Subscription
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: An Azure principal, and the namespaces that may act as it.
        properties:
          spec:
            properties:
              auth:
                oneOf:
                - required:
                  - workloadIdentity
                - required:
                  - managedIdentity
                - required:
                  - clientSecret
                - required:
                  - clientCertificate
                properties:
                  clientCertificate:
                    description: >-
                      A Secret in the host's namespace with a certificate and its RSA key, both as
                      PEM.
                    properties:
                      key:
                        description: One key that holds both. By default they are in tls.crt and tls.key.
                        nullable: true
                        type: string
                      name:
                        type: string
                    required:
                    - name
                    type: object
                  clientSecret:
                    description: One key of a Secret in the host's namespace.
                    properties:
                      key:
                        type: string
                      name:
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  managedIdentity:
                    description: The managed identity of the host's node that has this client id.
                    type: object
                  workloadIdentity:
                    description: The host's projected ServiceAccount token.
                    type: object
                type: object
              clientId:
                type: string
              cloud:
                description: AzurePublic (the default), AzureUSGovernment or AzureChina.
                enum:
                - AzurePublic
                - AzureUSGovernment
                - AzureChina
                - null
                nullable: true
                type: string
              clusterScoped:
                default: false
                description: Whether cluster-scoped objects may use it.
                type: boolean
              endpoints:
                description: For any other cloud.
                nullable: true
                properties:
                  audience:
                    description: What tokens are asked for, less "/.default".
                    type: string
                  authority:
                    description: Such as https://login.microsoftonline.com.
                    type: string
                  caBundle:
                    description: PEM certificates to trust, in place of the system's.
                    nullable: true
                    type: string
                  resourceManager:
                    description: Such as https://management.azure.com.
                    type: string
                required:
                - audience
                - authority
                - resourceManager
                type: object
              namespaceSelector:
                description: >-
                  Admits namespaces by their labels, besides those in `namespaces`. An empty
                  selector admits none.
                nullable: true
                properties:
                  matchExpressions:
                    description: >-
                      matchExpressions is a list of label selector requirements. The requirements are
                      ANDed.
                    items:
                      description: >-
                        A label selector requirement is a selector that contains values, a key, and an
                        operator that relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies to.
                          type: string
                        operator:
                          description: >-
                            operator represents a key's relationship to a set of values. Valid operators
                            are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: >-
                            values is an array of string values. If the operator is In or NotIn, the values
                            array must be non-empty. If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic merge patch.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: >-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the
                      matchLabels map is equivalent to an element of matchExpressions, whose key field is
                      "key", the operator is "In", and the values array contains only "value". The
                      requirements are ANDed.
                    type: object
                type: object
              namespaces:
                default: []
                description: >-
                  The namespaces whose objects may use this identity. "*" is all, and empty is
                  none.
                items:
                  type: string
                type: array
              scopes:
                description: >-
                  Calls stay at or below these ids, which may hold "*" and "{namespace}". By
                  default, the subscription.
                items:
                  type: string
                nullable: true
                type: array
              subscriptionId:
                type: string
              tenantId:
                type: string
            required:
            - auth
            - clientId
            - subscriptionId
            - tenantId
            type: object
          status:
            nullable: true
            properties:
              conditions:
                default: []
                items:
                  properties:
                    lastTransitionTime:
                      default: ""
                      type: string
                    message:
                      default: ""
                      type: string
                    observedGeneration:
                      default: 0
                      format: int64
                      type: integer
                    reason:
                      default: ""
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              observedGeneration:
                default: 0
                format: int64
                type: integer
            type: object
            default:
              observedGeneration: -1
        required:
        - spec
        title: AzureIdentity
        type: object
    served: true
    storage: true
    subresources:
      status: {}
