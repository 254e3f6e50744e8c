// Keeps a packing list for each Luggage.

import { PintleError, kube } from "pintle";

/** @typedef {{name: string, weightKg: number}} Item */

/** @type {import("pintle").Handler<{capacityKg?: number, items?: Item[]}>} */
export function reconcile({ metadata, spec: { capacityKg = Infinity, items = [] } }) {
  const data = packingList(items);
  // Summed in whole milligrams, so that 0.1 and 0.2 fit into 0.3.
  const total = items.reduce((sum, item) => sum + Math.round(item.weightKg * 1e6), 0) / 1e6;
  const status = { itemCount: items.length, totalWeightKg: total };
  if (total > capacityKg) {
    const message = `the items weigh ${plain(total)} kg and the capacity is ${plain(capacityKg)} kg; take some out`;
    return { state: "stalled", reason: "Overweight", message, status };
  }
  kube.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: `${metadata.name}-packing-list` }, data });
  return { state: "ready", status };
}

/** @param {Item[]} items */
function packingList(items) {
  const list = new Map();
  for (const { name, weightKg } of items) {
    if (!/^(?!\.$|\.\.)[\w.-]{1,253}$/.test(name)) {
      const advice = "use 1 to 253 ASCII letters, digits, '-', '_' and '.', and start with a letter";
      throw new PintleError("invalid", "InvalidItem", `"${name}" cannot name an item; ${advice}`);
    }
    if (list.has(name)) throw new PintleError("invalid", "DuplicateItem", `two items are named "${name}"; rename one`);
    list.set(name, plain(weightKg));
  }
  return Object.fromEntries(list);
}

/** Writes 1e-7 as 0.0000001. @param {number} number */
const plain = (number) =>
  String(number).replace(/(\d)\.?(\d*)e-(\d+)/, (_, first, rest, zeros) => `0.${"0".repeat(zeros - 1)}${first}${rest}`);
