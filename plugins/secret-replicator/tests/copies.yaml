# Only the namespace that accepts the source gets a copy.
object:
  apiVersion: v1
  kind: Secret
  metadata:
    name: login
    namespace: platform
    labels: {replicator.pintle.dev/replicate: "true"}
    annotations: {replicator.pintle.dev/to-selector: env=dev}
  stringData: {password: not-real}
exists:
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: shop
      labels: {env: dev}
      annotations: {replicator.pintle.dev/accept-from: platform}
  - {apiVersion: v1, kind: Namespace, metadata: {name: lab, labels: {env: dev}}}
expect:
  writes: [create Secret shop/login]
---
expect:
  writes: []
---
delete: true
expect:
  writes: [delete Secret shop/login]
