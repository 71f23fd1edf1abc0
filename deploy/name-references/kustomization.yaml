# Add this folder to `components`, and the names that secretGenerator and configMapGenerator make
# reach a gate's template, companions and steps. docs/gitops.md says which fields it knows.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations: [gate.yaml]
