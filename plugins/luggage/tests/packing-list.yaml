object:
  apiVersion: examples.pintle.dev/v1
  kind: Luggage
  metadata: {name: trunk}
  spec:
    capacityKg: 0.3
    items: [{name: hat, weightKg: 0.1}, {name: socks, weightKg: 0.2}]
expect:
  calls:
    - kube.apply:
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: trunk-packing-list}
        data: {hat: "0.1", socks: "0.2"}
  writes: [create ConfigMap default/trunk-packing-list]
  outcome:
    status: {itemCount: 2, totalWeightKg: 0.3}
---
# At rest, nothing is written.
expect:
  writes: []
---
change:
  spec:
    items: [{name: hat, weightKg: 0.1}]
expect:
  writes: [update ConfigMap default/trunk-packing-list]
---
# A list that someone deletes comes back.
gone: [{apiVersion: v1, kind: ConfigMap, name: trunk-packing-list}]
expect:
  writes: [create ConfigMap default/trunk-packing-list]
