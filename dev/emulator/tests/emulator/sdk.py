"""Creates, polls, lists and deletes through Microsoft's Python SDK, and prints what it saw as JSON.

Usage: sdk.py URL CA_FILE TENANT SUBSCRIPTION CLIENT SECRET
"""

import json
import sys
from typing import Any

from azure.core.exceptions import ResourceNotFoundError
from azure.identity import ClientSecretCredential
from azure.mgmt.keyvault import KeyVaultManagementClient
from azure.mgmt.resource.resources import ResourceManagementClient
from azure.mgmt.storage import StorageManagementClient

GROUP = "shop"
LOCATION = "westus2"


def use_storage(storage: StorageManagementClient) -> dict[str, Any]:
    """Followed through `Location`, and listed over two pages."""
    accounts = storage.storage_accounts
    body = {"location": LOCATION, "kind": "StorageV2", "sku": {"name": "Standard_LRS"}}
    pollers = [accounts.begin_create(GROUP, name, body) for name in ("one", "two", "three")]
    states = [poller.result().provisioning_state for poller in pollers]
    listed = sorted(account.name for account in accounts.list_by_resource_group(GROUP))
    accounts.delete(GROUP, "two")
    return {"states": states, "listed": listed, "left": sorted(account.name for account in accounts.list())}


def use_network(resources: ResourceManagementClient, group_id: str) -> dict[str, Any]:
    """Followed through `Azure-AsyncOperation`."""
    network = f"{group_id}/providers/Microsoft.Network/virtualNetworks/net"
    subnet = f"{network}/subnets/web"
    by_id, version = resources.resources, {"api_version": "2024-03-01"}
    by_id.begin_create_or_update_by_id(network, parameters={"location": LOCATION}, **version).result()
    body = {"properties": {"addressPrefix": "10.0.0.0/24"}}
    state = by_id.begin_create_or_update_by_id(subnet, parameters=body, **version).result().properties
    held = by_id.get_by_id(network, **version).properties["subnets"]
    by_id.begin_delete_by_id(subnet, **version).result()
    left = by_id.get_by_id(network, **version).properties["subnets"]
    return {"state": state["provisioningState"], "subnets": [item["name"] for item in held], "left": left}


def use_vault(client: KeyVaultManagementClient, tenant: str) -> dict[str, Any]:
    """Followed through `provisioningState`, then soft-deleted and purged."""
    vaults = client.vaults
    properties = {"tenantId": tenant, "sku": {"family": "A", "name": "standard"}}
    poller = vaults.begin_create_or_update(GROUP, "safe", {"location": LOCATION, "properties": properties})
    state = poller.result().properties.provisioning_state
    vaults.delete(GROUP, "safe")
    deleted = [vault.name for vault in vaults.list_deleted()]
    vaults.begin_purge_deleted("safe", LOCATION).result()
    return {"state": state, "deleted": deleted, "left": [vault.name for vault in vaults.list_deleted()]}


def main(url: str, ca_file: str, tenant: str, subscription: str, client: str, secret: str) -> None:
    # Without use_env_settings, no proxy or CA bundle from the environment takes the place of these.
    transport = {"connection_verify": ca_file, "use_env_settings": False}
    credential = ClientSecretCredential(
        tenant, client, secret, authority=url, disable_instance_discovery=True, **transport
    )
    options = {
        "base_url": url,
        "credential_scopes": [f"{url}/.default"],
        "polling_interval": 0.1,
        **transport,
    }
    resources = ResourceManagementClient(credential, subscription, **options)
    group = resources.resource_groups.create_or_update(GROUP, {"location": LOCATION})
    seen = {
        "storage": use_storage(StorageManagementClient(credential, subscription, **options)),
        "network": use_network(resources, group.id),
        "vault": use_vault(KeyVaultManagementClient(credential, subscription, **options), tenant),
        "inGroup": sorted(resource.name for resource in resources.resources.list_by_resource_group(GROUP)),
    }
    resources.resource_groups.begin_delete(GROUP).result()
    try:
        resources.resource_groups.get(GROUP)
    except ResourceNotFoundError as error:
        seen["afterwards"] = error.error.code
    print(json.dumps(seen))


if __name__ == "__main__":
    main(*sys.argv[1:])
