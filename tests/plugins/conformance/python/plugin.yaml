name: conformance-python
version: 0.1.0
takesGranted: true
cleanup: true
kinds:
  - existing: {apiVersion: test.pintle.dev/v1, kind: Trial, resource: trials, selector: ""}
