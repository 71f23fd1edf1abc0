apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop-pr-0 # Flux sets it to the targetNamespace
resources: [../../shop/grant]
patches:
  # Nothing of a preview is kept.
  - target: {kind: Namespace}
    patch: |
      - {op: remove, path: /metadata/annotations}
replacements:
  # A grant's objects are known by this label, which `namespace` does not change.
  - source: {kind: Namespace, fieldPath: metadata.name}
    targets:
      - select: {labelSelector: seatrial.dev/grant}
        fieldPaths: ["metadata.labels.[seatrial.dev/grant]"]
