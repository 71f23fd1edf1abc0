# One pull request's environment. The workflow fills in NUMBER and COMMIT, and applies it.
# The source is your main branch, and not the pull request, whose author could rewrite the grant.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop-pr-NUMBER-grant
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./examples/gitops/flux-pull-request/grant
  targetNamespace: shop-pr-NUMBER
  interval: 10m
  retryInterval: 30s
  prune: true
  wait: true
  timeout: 1m
---
# Never add `force: true`: the gate's deletionPolicy is Delete.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop-pr-NUMBER
  namespace: flux-system
spec:
  dependsOn: [{name: shop-pr-NUMBER-grant}]
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./examples/gitops/flux-pull-request/environment
  targetNamespace: shop-pr-NUMBER
  images: [{name: registry.invalid/shop, newTag: "COMMIT"}]
  interval: 10m
  retryInterval: 30s
  prune: true
  wait: true
  timeout: 2m
