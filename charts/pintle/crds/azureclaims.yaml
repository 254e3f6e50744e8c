# Generated from host/api: PINTLE_UPDATE_CRDS=1 cargo test -p pintle-api
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: azureclaims.pintle.dev
spec:
  group: pintle.dev
  names:
    kind: AzureClaim
    plural: azureclaims
    singular: azureclaim
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.claimant.kind
      name: Kind
      type: string
    - jsonPath: .spec.claimant.namespace
      name: Namespace
      type: string
    - jsonPath: .spec.claimant.name
      name: Object
      type: string
    - jsonPath: .spec.origin
      name: Origin
      type: string
    - jsonPath: .spec.id
      name: Id
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The host's record of one Azure resource and the object that manages it.
        properties:
          spec:
            description: Everything is in the spec, because backups drop status.
            properties:
              apiVersion:
                default: ""
                type: string
              birth:
                additionalProperties:
                  type: string
                description: >-
                  The GUIDs and times that Azure gave the resource at its creation. Other ones
                  mean another resource.
                type: object
              claimant:
                description: >-
                  The object that holds a claim. It has no UID, so that a restored object takes
                  its claim back.
                properties:
                  group:
                    type: string
                  kind:
                    type: string
                  name:
                    type: string
                  namespace:
                    nullable: true
                    type: string
                  plugin:
                    description: >-
                      Set for a kind that the plugin does not define, since several plugins may serve
                      one object of it.
                    nullable: true
                    type: string
                required:
                - group
                - kind
                - name
                type: object
              cleared:
                description: Empty values have been sent for the fields that left the spec.
                type: boolean
              confirmed:
                description: Azure has shown the resource at least once.
                type: boolean
              earlier:
                additionalProperties:
                  type: string
                description: "For an update that restores: the JSON that each field held before. Never a secret."
                type: object
              heirs:
                description: The objects that may take the claim over, each as `kind.group/name`.
                items:
                  type: string
                type: array
              id:
                description: The ARM id.
                type: string
              identity:
                default: ""
                description: The AzureIdentity that the resource is reached through.
                type: string
              keyId:
                description: Tells which key made the hashes.
                type: string
              operation:
                nullable: true
                properties:
                  monitor:
                    description: Where to ask about a long operation. It has at least one of the two.
                    nullable: true
                    properties:
                      asyncOperation:
                        nullable: true
                        type: string
                      location:
                        nullable: true
                        type: string
                    type: object
                  progress:
                    description: Unknown is saved before a request leaves, and stays until Azure has answered it.
                    enum:
                    - Unknown
                    - Accepted
                    type: string
                  setsBaseline:
                    description: Whatever Azure shows after this write is taken for its own doing.
                    type: boolean
                  started:
                    type: string
                  verb:
                    enum:
                    - Write
                    - Delete
                    - Action
                    type: string
                required:
                - progress
                - started
                - verb
                type: object
              origin:
                default: Adopted
                enum:
                - Created
                - Adopted
                type: string
              purpose:
                default: Resource
                description: >-
                  Only a Resource claim reserves its id. The others record what an object did to
                  some resource.
                enum:
                - Resource
                - Update
                - Action
                type: string
              repairs:
                description: Corrections of drift that have not held yet.
                nullable: true
                properties:
                  count:
                    format: uint32
                    minimum: 0.0
                    type: integer
                  last:
                    type: string
                  paths:
                    items:
                      type: string
                    type: array
                required:
                - count
                - last
                - paths
                type: object
              secrets:
                description: Recognises the secret values that were sent, should Azure repeat one.
                items:
                  properties:
                    hash:
                      type: string
                    length:
                      format: uint32
                      minimum: 0.0
                      type: integer
                    sum:
                      description: A keyed rolling sum, which spares hashing most of a text.
                      format: uint8
                      maximum: 255.0
                      minimum: 0.0
                      type: integer
                  required:
                  - hash
                  - length
                  - sum
                  type: object
                type: array
              seen:
                additionalProperties:
                  type: string
                description: >-
                  For each field that was sent, the hash of what Azure then showed there; until
                  confirmed, of what was sent.
                type: object
              sent:
                description: The hash of what was last asked for. Empty after a failure.
                type: string
              shown:
                description: >-
                  The hash of a whole answer to a GET. A list that shows the same spares the next
                  GET.
                type: string
              twin:
                description: >-
                  The id of an equal role assignment that existed, and that is used in this one's
                  place.
                nullable: true
                type: string
              unfinished:
                description: The first write has not yet succeeded, so create-only fields are still sent.
                type: boolean
              waitingSince:
                description: >-
                  When the resource was found in a state that is not final, with no operation of
                  ours.
                nullable: true
                type: string
              yielded:
                additionalProperties:
                  type: string
                description: For each ignored or create-only field, the hash of its value in the spec.
                type: object
            required:
            - claimant
            - id
            type: object
        required:
        - spec
        title: AzureClaim
        type: object
    served: true
    storage: true
