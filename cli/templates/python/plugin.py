"""Keeps the message of each {{kind}} in a ConfigMap."""

from typing import TypedDict

from pintle import Context, Object, Outcome, kube


class Spec(TypedDict):
    message: str


def reconcile(object: Object[Spec], _: Context) -> Outcome:
    message = object["spec"]["message"]
    kube.apply(
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": object["metadata"]["name"]},
            "data": {"message": message},
        }
    )
    return Outcome.ready(status={"length": len(message.encode())})
