"""Write a Pintle plugin in Python: a `plugin.py`, built by `pintle build`.

    def reconcile(greeter: Object[Spec], context: Context) -> Outcome:
        kube.apply({"apiVersion": "v1", "kind": "ConfigMap", ...})
        return Outcome.ready()

With `cleanup: true` in the manifest, it also has `finalize`. wit/plugin.wit says in full what each call does.
The package also imports natively, so that logic can have plain unit tests; a call to the host raises there.
"""

from . import azure, http, kube, secrets
from ._types import Context, Error, ErrorKind, Json, Metadata, Object, Outcome, State

__all__ = [
    "Context",
    "Error",
    "ErrorKind",
    "Json",
    "Metadata",
    "Object",
    "Outcome",
    "State",
    "azure",
    "http",
    "kube",
    "secrets",
]
