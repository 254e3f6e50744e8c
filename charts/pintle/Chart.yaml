apiVersion: v2
name: pintle
description: One Kubernetes operator that runs many reconcilers as sandboxed WebAssembly components.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [operator, webassembly, azure]
annotations:
  artifacthub.io/license: Apache-2.0
