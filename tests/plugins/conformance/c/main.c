// A plugin with no SDK. plugin.h is what wit-bindgen generates from wit/plugin.wit.

#include <stdio.h>

#include "plugin.h"

typedef exports_pintle_plugin_reconciler_json_t json_t;
typedef exports_pintle_plugin_reconciler_outcome_t outcome_t;
typedef exports_pintle_plugin_reconciler_error_t failure_t;

// Applies the object that it is given, and reports the size of the answer.
bool exports_pintle_plugin_reconciler_reconcile(json_t *object, json_t *context, outcome_t *outcome,
                                                failure_t *failure) {
    json_t stored;
    if (!pintle_plugin_kube_apply(object, &stored, failure)) {
        return false;
    }
    char status[32];
    snprintf(status, sizeof status, "{\"bytes\":%zu}", stored.len);
    *outcome = (outcome_t){.state = EXPORTS_PINTLE_PLUGIN_RECONCILER_STATE_READY, .status.is_some = true};
    plugin_string_dup(&outcome->status.val, status);
    return true;
}

bool exports_pintle_plugin_reconciler_finalize(json_t *object, json_t *context, outcome_t *outcome,
                                               failure_t *failure) {
    *outcome = (outcome_t){.state = EXPORTS_PINTLE_PLUGIN_RECONCILER_STATE_READY};
    return true;
}
