# One Application whose waves wait for each other. Argo CD needs the health checks in deploy/argocd
# for that: without them it does not wait for a trial or a gate.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.invalid/platform.git
    targetRevision: main
    path: examples/gitops/argocd/waves
  destination: {server: "https://kubernetes.default.svc", namespace: shop}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    # A trial or a gate that is held up fails the sync, and goes on by itself once that is fixed.
    retry:
      limit: 20
      refresh: true # or every retry applies the commit that failed, and a pushed fix waits
      backoff: {duration: 30s, factor: 2, maxDuration: 5m}
