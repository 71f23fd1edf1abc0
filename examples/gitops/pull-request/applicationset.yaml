# A namespace, a grant, a database and the application for each pull request labelled `preview`.
# Closing the pull request deletes them, last wave first, so the gate goes while it has its grant.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: shop-previews
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - pullRequest:
        github:
          owner: example
          repo: shop
          labels: [preview]
          tokenRef: {secretName: github, key: token}
        requeueAfterSeconds: 300
  template:
    metadata:
      name: shop-pr-{{.number}}
    spec:
      project: default
      source:
        repoURL: https://git.invalid/platform.git
        # Not the pull request's revision, whose author could then rewrite the grant.
        targetRevision: main
        path: examples/gitops/pull-request/environment
        kustomize:
          namespace: shop-pr-{{.number}}
          images: ["registry.invalid/shop:{{.head_sha}}"]
      destination: {server: "https://kubernetes.default.svc", namespace: "shop-pr-{{.number}}"}
      syncPolicy:
        automated: {prune: true, selfHeal: true}
        retry:
          limit: 20
          refresh: true
          backoff: {duration: 30s, factor: 2, maxDuration: 5m}
