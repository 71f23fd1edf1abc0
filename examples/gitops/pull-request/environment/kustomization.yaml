apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop-pr-0 # the ApplicationSet sets it
resources: [../../argocd/waves]
patches:
  # The cluster has been proven once, and need not be for each pull request.
  - target: {kind: AttachLatencyProbe}
    patch: |
      {apiVersion: seatrial.dev/v1alpha1, kind: AttachLatencyProbe, metadata: {name: storage}, $patch: delete}
  # Nothing of a preview is kept, and a forgotten one loses its database after three days.
  - target: {kind: Namespace}
    patch: |
      - {op: remove, path: /metadata/annotations}
  - target: {kind: GatedDatabaseCluster}
    patch: |
      - {op: add, path: /spec/deletionPolicy, value: Delete}
      - {op: add, path: /spec/ttl, value: 3d}
      - {op: replace, path: /spec/database/template/spec/instances, value: 1}
replacements:
  # A grant's objects are known by this label, which `namespace` does not change.
  - source: {kind: Namespace, fieldPath: metadata.name}
    targets:
      - select: {labelSelector: seatrial.dev/grant}
        fieldPaths: ["metadata.labels.[seatrial.dev/grant]"]
