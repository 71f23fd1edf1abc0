# `kubectl delete -f` and `kubectl apply --prune` ignore the annotations that make Helm, Flux and
# Argo CD keep an object. So this makes the API server refuse to delete a Namespace or a CRD that
# has the label seatrial.dev/keep. Taking those objects out of the manifests would not do: an
# upgrade that prunes would then delete them.
#
# There is no webhook server. The match condition always fails to evaluate, so the API server
# refuses the request and shows the expression, whose comment tells the user what to do.
# A ValidatingAdmissionPolicy would be plainer, but needs Kubernetes 1.30.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: seatrial-keep
  # Nothing removes this finalizer. `kubectl delete -f` deletes this object along with the rest,
  # and without the finalizer a second run of that command would delete the data.
  finalizers: [seatrial.dev/keep]
  {{- include "seatrial.keptMetadata" . | nindent 2 }}
webhooks:
  - name: keep.seatrial.dev
    objectSelector:
      matchLabels: {seatrial.dev/keep: "true"}
    rules:
      # The default scope is written out, or a server-side apply would conflict with it.
      - {operations: [DELETE], apiGroups: [""], apiVersions: [v1], resources: [namespaces], scope: "*"}
      - operations: [DELETE]
        apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        scope: "*"
    matchConditions:
      - name: refuse
        expression: >-
          oldObject.kept == true
          // Seatrial keeps this object, because it may hold databases or results.
          To delete it and all that it holds, first remove its label seatrial.dev/keep.
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig:
      service: {namespace: {{ .Release.Namespace }}, name: never-called, port: 443}
