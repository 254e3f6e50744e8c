apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: armresources.arm.pintle.dev}
spec:
  group: arm.pintle.dev
  scope: Namespaced
  names:
    kind: ArmResource
    plural: armresources
    categories: [arm, azure]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Type, type: string, jsonPath: '.spec.type'}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Id, type: string, jsonPath: '.status.id', priority: 1}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message', priority: 1}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      schema:
        openAPIV3Schema:
          description: One Azure resource of any type.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [type]
              properties:
                type: {type: string, description: 'NAMESPACE/TYPE@API-VERSION, such as Microsoft.Sql/servers@2021-11-01.'}
                parent: &reference
                  description: An object in this namespace (by default an ArmResource), an ARM id, or the identity's subscription.
                  type: object
                  properties:
                    group: {type: string}
                    kind: {type: string}
                    name: {type: string}
                    armId: {type: string}
                    subscription: {type: boolean}
                azureName: {type: string, description: By default the object's name.}
                dependsOn:
                  description: Objects that must be Ready first, and that are deleted after this one.
                  type: array
                  items:
                    type: object
                    required: [name]
                    properties: {group: {type: string}, kind: {type: string}, name: {type: string}}
                body: {type: object, x-kubernetes-preserve-unknown-fields: true, description: As ARM takes it.}
                bodyFrom:
                  description: Values to put into the body.
                  type: array
                  items:
                    type: object
                    required: [to]
                    properties:
                      to: &pointer {type: string, pattern: '^/'}
                      secretKeyRef: &key
                        type: object
                        required: [name, key]
                        properties: {name: {type: string}, key: {type: string}}
                      configMapKeyRef: *key
                      statusRef:
                        type: object
                        required: [name, path]
                        properties: {group: {type: string}, kind: {type: string}, name: {type: string}, path: *pointer}
                      as: {type: string, enum: [Json, Key]}
                exports:
                  description: Parts of Azure's answer, for status.output, a ConfigMap or a Secret.
                  type: array
                  items:
                    type: object
                    properties:
                      from: *pointer
                      action: {type: string}
                      optional: {type: boolean}
                      status: {type: string}
                      configMap: *key
                      secret: *key
                query: &map {type: object, additionalProperties: {type: string}}
                headers: *map
                locks: &texts {type: array, items: {type: string}}
                createOnly: &pointers {type: array, items: *pointer}
                ignore: *pointers
                writeOnly: *pointers
                readOnly: *pointers
                sharedLists: *pointers
                listKeys: *map
                shownAt: *map
                readAction: {type: string}
                readyStates: *texts
                bornWithParent: {type: boolean}
                replaceOn:
                  description: When one of these changes from one value to another, the resource is deleted and made anew.
                  type: object
                  properties: {trigger: {type: string}, paths: *pointers}
                deletion:
                  type: object
                  properties: {contents: *texts, bornWith: *texts, query: *map, headers: *map}
            status:
              type: object
              properties:
                id: {type: string}
                output: {type: object, x-kubernetes-preserve-unknown-fields: true}
                replaceOn: *map
                successor: {type: string}
                released: {type: boolean}
