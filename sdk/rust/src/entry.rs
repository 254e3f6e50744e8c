//! What [`export!`](crate::export) expands to.

use serde::de::DeserializeOwned;

pub use crate::bindings::exports::pintle::plugin::reconciler::Guest;
use crate::bindings::exports::pintle::plugin::reconciler::{Error as HostError, Outcome as HostOutcome};
use crate::codec::decode;
use crate::{Context, Error, Object, Outcome, Result};

pub type Returned = Result<HostOutcome, HostError>;

/// Makes the crate a plugin: `export!(reconcile)`, or `export!(reconcile, finalize)`.
///
/// - `fn reconcile(object: Object<Spec>, context: Context) -> Result<Outcome>`. An object that does not fit
///   `Spec` stalls with the name of the field, and the function is not called.
/// - `fn finalize(object: Object, context: Context) -> Result<Outcome>`, which runs if the manifest says
///   `cleanup: true`. Its spec is untyped, so that a bad spec can neither block a deletion nor skip its
///   clean-up.
#[macro_export]
macro_rules! export {
    ($reconcile:path $(,)?) => {
        $crate::export!($reconcile, $crate::entry::nothing_to_clean);
    };
    ($reconcile:path, $finalize:path $(,)?) => {
        #[doc(hidden)]
        pub struct PintlePlugin;

        impl $crate::entry::Guest for PintlePlugin {
            fn reconcile(object: String, context: String) -> $crate::entry::Returned {
                $crate::entry::run($reconcile, object, &context)
            }

            fn finalize(object: String, context: String) -> $crate::entry::Returned {
                $crate::entry::run::<$crate::Value>($finalize, object, &context)
            }
        }

        // A native linker refuses the names of the exports.
        #[cfg(target_family = "wasm")]
        $crate::bindings::export_guest!(PintlePlugin with_types_in $crate::bindings);
    };
}

pub fn run<S: DeserializeOwned>(
    handler: fn(Object<S>, Context) -> Result<Outcome>,
    object: String,
    context: &str,
) -> Returned {
    let outcome = match (Object::from_json(object), decode("InvalidContext", "context", context)) {
        (Ok(object), Ok(context)) => handler(object, context),
        (Err(error), _) | (_, Err(error)) => Ok(Outcome::stalled(error.reason, error.message)),
    };
    outcome.map(Outcome::into_host).map_err(Error::into_host)
}

pub fn nothing_to_clean(_: Object, _: Context) -> Result<Outcome> {
    Ok(Outcome::ready())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{ErrorKind, State, Value, json};

    #[derive(serde::Deserialize)]
    struct Spec {
        ports: Vec<u16>,
    }

    fn reconcile(object: Object<Spec>, context: Context) -> Result<Outcome> {
        let offset: u16 = context.config["offset"].as_str().unwrap_or("0").parse()?;
        let status = json!({"port": object.spec.ports[0] + offset, "was": object.status::<Value>()?});
        Ok(Outcome::ready().status(status).run_again_after(Duration::MAX))
    }

    crate::export!(reconcile);

    fn outcome(object: Value) -> HostOutcome {
        PintlePlugin::reconcile(object.to_string(), "{}".into()).unwrap()
    }

    #[test]
    fn a_typed_object_gives_its_outcome() {
        let outcome = outcome(json!({"spec": {"ports": [80]}, "status": {"port": 1}}));
        assert_eq!(outcome.status.as_deref(), Some(r#"{"port":80,"was":{"port":1}}"#));
        assert_eq!((outcome.state, outcome.run_again_after), (State::Ready, Some(u64::MAX)));
    }

    #[test]
    fn an_object_that_does_not_decode_stalls_with_the_field_and_can_be_deleted() {
        let object = json!({"spec": {"ports": [80, "http"]}});
        let stalled = outcome(object.clone());
        assert_eq!((stalled.state, &*stalled.reason), (State::Stalled, "InvalidSpec"));
        assert_eq!(stalled.message, r#"spec.ports[1]: invalid type: string "http", expected u16"#);
        assert_eq!(outcome(json!({})).message, "spec: missing field `ports`");
        assert_eq!(PintlePlugin::finalize(object.to_string(), "{}".into()).unwrap().state, State::Ready);
    }

    #[test]
    fn a_standard_error_fails_the_run() {
        let context = json!({"config": {"offset": "x"}}).to_string();
        let error = PintlePlugin::reconcile(json!({"spec": {"ports": []}}).to_string(), context).unwrap_err();
        assert_eq!((error.kind, &*error.message), (ErrorKind::Other, "invalid digit found in string"));
    }
}
