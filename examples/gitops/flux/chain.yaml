# Seatrial, then the grant, the trials, the database and the application. With `wait`, each link is
# ready only once all its objects are. The paths are this repository's: copy them into yours.
#
# Give Flux the settings in ../flux-settings. The timeouts are short on purpose: a link that times
# out lets go of Flux's worker, holds back the next link all the same, and is tried again.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: seatrial
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./deploy/kustomize
  interval: 10m
  retryInterval: 30s
  prune: true
  wait: true
  timeout: 2m
  images: [{name: seatrial, newName: registry.invalid/seatrial}]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop-grant
  namespace: flux-system
spec:
  dependsOn: [{name: seatrial}]
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./examples/gitops/shop/grant
  interval: 10m
  retryInterval: 30s
  prune: true
  wait: true
  timeout: 1m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop-trials
  namespace: flux-system
spec:
  dependsOn: [{name: shop-grant}]
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./examples/gitops/shop/trials
  interval: 10m
  retryInterval: 30s
  prune: true
  wait: true
  timeout: 2m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop-database
  namespace: flux-system
spec:
  dependsOn: [{name: shop-trials}]
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./examples/gitops/shop/database
  interval: 10m
  retryInterval: 30s
  prune: true
  wait: true
  timeout: 2m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop-app
  namespace: flux-system
spec:
  dependsOn: [{name: shop-database}]
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./examples/gitops/shop/app
  interval: 10m
  retryInterval: 30s
  prune: true
  wait: true
  timeout: 2m
