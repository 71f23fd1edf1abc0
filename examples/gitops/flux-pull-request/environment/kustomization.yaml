apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop-pr-0 # Flux sets it to the targetNamespace
resources: [../../shop/database, ../../shop/app]
patches:
  # A forgotten preview loses its database after three days.
  - target: {kind: GatedDatabaseCluster}
    patch: |
      - {op: add, path: /spec/deletionPolicy, value: Delete}
      - {op: add, path: /spec/ttl, value: 3d}
      - {op: replace, path: /spec/database/template/spec/instances, value: 1}
