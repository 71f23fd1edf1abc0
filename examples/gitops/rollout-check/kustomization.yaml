# Apply this once. Then create job.yaml for each check, or apply analysis-template.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [access.yaml, trial.yaml]
