// Keeps the message of each {{kind}} in a ConfigMap.

import { kube } from "pintle";

/** @type {import("pintle").Handler<{message: string}>} */
export function reconcile({ metadata, spec: { message } }) {
  kube.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: metadata.name }, data: { message } });
  return { state: "ready", status: { length: new TextEncoder().encode(message).length } };
}
