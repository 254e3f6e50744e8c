package abi

import (
	"bytes"
	"unsafe"
)

// The host reads this after the export has returned.
var returned *Words

//go:wasmexport pintle:plugin/reconciler@0.1.0#reconcile
func reconcile(object, objectLength, context, contextLength uint32) unsafe.Pointer {
	return run(Reconcile, Address(object).view(objectLength), Address(context).view(contextLength))
}

//go:wasmexport pintle:plugin/reconciler@0.1.0#finalize
func finalize(object, objectLength, context, contextLength uint32) unsafe.Pointer {
	return run(Finalize, Address(object).view(objectLength), Address(context).view(contextLength))
}

func run(export Export, object, context []byte) unsafe.Pointer {
	object, context = bytes.Clone(object), bytes.Clone(context)
	Release()
	returned = export(object, context)
	return returned.Pointer()
}
