package abi

// Export is a function of the reconciler interface. It lays out its own result.
type Export func(object, context []byte) *Words

// Reconcile and Finalize are what the host calls.
var Reconcile, Finalize Export
