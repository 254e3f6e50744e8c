object:
  apiVersion: examples.pintle.dev/v1
  kind: Luggage
  metadata: {name: trunk}
  spec:
    capacityKg: 20
    items: [{name: anvil, weightKg: 50}]
expect:
  calls: []
  outcome:
    state: stalled
    reason: Overweight
    message: the items weigh 50 kg and the capacity is 20 kg; take some out
---
change:
  spec:
    items: [{name: hat, weightKg: 1}, {name: hat, weightKg: 2}]
expect:
  calls: []
  outcome: {error: invalid, reason: DuplicateItem}
---
# Someone else's ConfigMap has the name of the list.
change:
  spec: {items: []}
exists:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: trunk-packing-list}}
expect:
  writes: []
  outcome: {error: denied}
