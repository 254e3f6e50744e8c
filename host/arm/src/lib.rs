//! The Azure Resource Manager client, and the life cycle of a resource.
