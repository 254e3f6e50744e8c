// `pintle build` joins this to the plugin's module.

import azure from "pintle:plugin/azure@0.1.0";
import http from "pintle:plugin/http@0.1.0";
import kube from "pintle:plugin/kube@0.1.0";
import secrets from "pintle:plugin/secrets@0.1.0";

import { startRun } from "./globals.js";
import { PintleError, encode, interfaces, text } from "./host.js";

/** @import { Handler, Outcome } from "../pintle.js" */

const STATES = ["ready", "waiting", "failed", "stalled"];
const KINDS = ["denied", "not-found", "pending", "conflict", "invalid", "unavailable", "other"];

/** @param {{reconcile: Handler, finalize?: Handler}} plugin */
export function reconcilerOf({ reconcile, finalize = () => ({ state: "ready" }) }) {
  if (typeof reconcile !== "function") throw new Error("the plugin must export reconcile(object, context)");
  return { reconcile: run.bind(null, reconcile), finalize: run.bind(null, finalize) };
}

/** @type {(handler: Handler, object: string, context: string) => object} */
function run(handler, object, context) {
  Object.assign(interfaces, { azure, http, kube, secrets });
  startRun();
  try {
    return lower(handler({ spec: {}, status: {}, ...JSON.parse(object) }, JSON.parse(context)));
  } catch (error) {
    throw lowerError(error);
  }
}

/** @type {(outcome: Outcome) => object} */
function lower(outcome) {
  if (!STATES.includes(outcome?.state)) {
    const advice = outcome instanceof Promise ? "calls are synchronous, so remove `async`" : 'return {state: "ready"}';
    throw new PintleError("invalid", "NoOutcome", `the plugin returned no outcome; ${advice}`);
  }
  return {
    state: outcome.state,
    reason: text(outcome.reason ?? "", "reason"),
    message: text(outcome.message ?? "", "message"),
    status: outcome.status == null ? null : encode(outcome.status),
    runAgainAfter: milliseconds(outcome.runAgainAfterMs),
  };
}

/** @type {(error: unknown) => object} */
function lowerError(error) {
  if (error instanceof PintleError && KINDS.includes(error.kind)) {
    const [reason, message] = [error.reason, error.message].map((words) => String(words).toWellFormed());
    return { kind: error.kind, reason, message, retryAfter: milliseconds(error.retryAfterMs) };
  }
  console.error(error);
  return { kind: "other", reason: "Error", message: String(error).toWellFormed(), retryAfter: null };
}

/** @type {(delay: number | undefined) => bigint | null} */
const milliseconds = (delay) =>
  delay == null ? null : BigInt(Math.min(Math.max(Math.ceil(delay) || 0, 0), Number.MAX_SAFE_INTEGER));
