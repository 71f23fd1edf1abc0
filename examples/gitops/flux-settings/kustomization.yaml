# Settings of Flux itself, for waiting on trials and gates. Add this folder to `components` in the
# kustomization.yaml that installs Flux: `flux bootstrap` writes it in flux-system/.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, name: kustomize-controller}
    patch: |
      # A Kustomization holds a worker while it waits, and there are four. These are 30 for gates
      # and 10 for everything else.
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --concurrent=40}
      # Without this a Kustomization that waits applies no new commit until its timeout.
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --feature-gates=CancelHealthCheckOnNewRevision=true
      # A commit goes down a dependsOn chain link by link, and each can take 30 s by default.
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --requeue-dependency=5s}
