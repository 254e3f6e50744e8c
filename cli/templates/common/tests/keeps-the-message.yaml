# Each document is one step. `pintle test --update` rewrites `expect`.
object:
  apiVersion: "{{group}}/v1"
  kind: "{{kind}}"
  metadata: {name: hello}
  spec: {message: Grüße}
expect:
  calls:
    - kube.apply:
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: hello}
        data: {message: Grüße}
  writes: [create ConfigMap default/hello]
  outcome:
    state: ready
    status: {length: 7}
---
# Nothing has changed, so nothing is written.
expect:
  writes: []
