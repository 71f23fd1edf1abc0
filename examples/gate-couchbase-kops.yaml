# A preview environment that lasts a working day: a kOps instance group, Couchbase on it, last
# night's data and a user. After ten hours all of it goes again, the instance group too.
#
#   seatrial grant previews \
#     --resource couchbaseclusters.couchbase.com \
#     --resource couchbasebuckets.couchbase.com \
#     --resource couchbasebackuprestores.couchbase.com \
#     --resource couchbaseusers.couchbase.com \
#     --resource couchbasegroups.couchbase.com \
#     --resource couchbaserolebindings.couchbase.com
#
# Yours to provide in the namespace: an image with kops, the ServiceAccount `kops` with rights in
# your cloud, the ConfigMap `kops` with KOPS_CLUSTER_NAME and KOPS_STATE_STORE, the Secrets
# `couchbase-admin` and `shop-password`, and the ServiceAccount of Couchbase's backup Jobs.
apiVersion: seatrial.dev/v1alpha1
kind: GatedDatabaseCluster
metadata:
  name: shop
  namespace: previews
spec:
  ttl: 10h
  deletionPolicy: Delete
  provision:
    # Applying an InstanceGroup to the cluster makes no machines. Only the kops command does.
    - name: create-nodes
      timeout: 15m
      resource:
        apiVersion: batch/v1
        kind: Job
        metadata: {name: shop-create-nodes}
        spec:
          backoffLimit: 1
          template:
            spec:
              restartPolicy: Never
              serviceAccountName: kops
              securityContext:
                runAsNonRoot: true
                runAsUser: 65532
                seccompProfile: {type: RuntimeDefault}
              containers:
                - name: kops
                  image: registry.invalid/kops:1.33
                  envFrom: [{configMapRef: {name: kops}}]
                  securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
                  command:
                    - sh
                    - -ec
                    - |
                      kops replace --force -f - <<END
                      apiVersion: kops.k8s.io/v1alpha2
                      kind: InstanceGroup
                      metadata:
                        name: shop
                        labels: {kops.k8s.io/cluster: $KOPS_CLUSTER_NAME}
                      spec:
                        role: Node
                        machineType: r6i.xlarge
                        minSize: 4
                        maxSize: 4
                        nodeLabels: {kops.k8s.io/instancegroup: shop}
                        subnets: [eu-west-1a]
                        taints: ["dedicated=shop:NoSchedule"]
                      END
                      # Without the flag this would also apply other groups' pending changes.
                      kops update cluster --instance-group shop --yes
  capacity:
    timeout: 20m
    nodes:
      - selector: {matchLabels: {kops.k8s.io/instancegroup: shop}}
        minReady: 4
  database:
    template:
      apiVersion: couchbase.com/v2
      kind: CouchbaseCluster
      metadata: {name: shop}
      spec:
        image: couchbase/server:7.6.2
        antiAffinity: true
        cluster: {dataServiceMemoryQuota: 12Gi, indexServiceMemoryQuota: 4Gi}
        # Without selectors it would take every bucket, user and restore in the namespace.
        security:
          adminSecret: couchbase-admin
          rbac: {managed: true, selector: {matchLabels: {cluster: shop}}}
        buckets: {managed: true, selector: {matchLabels: {cluster: shop}}}
        backup:
          managed: true
          image: couchbase/operator-backup:1.4.1
          selector: {matchLabels: {cluster: shop}}
        servers:
          - name: data
            size: 3
            services: [data]
            resources: {requests: {cpu: "3", memory: 16Gi}}
            pod:
              spec:
                nodeSelector: {kops.k8s.io/instancegroup: shop}
                tolerations: [{key: dedicated, value: shop, effect: NoSchedule}]
          - name: query
            size: 1
            services: [index, query]
            resources: {requests: {cpu: "2", memory: 8Gi}}
            pod:
              spec:
                nodeSelector: {kops.k8s.io/instancegroup: shop}
                tolerations: [{key: dedicated, value: shop, effect: NoSchedule}]
  bootstrap:
    - name: bucket
      resource:
        apiVersion: couchbase.com/v2
        kind: CouchbaseBucket
        metadata: {name: shop, labels: {cluster: shop}}
        spec: {memoryQuota: 8Gi}
    - name: restore
      timeout: 2h
      resource:
        apiVersion: couchbase.com/v2
        kind: CouchbaseBackupRestore
        metadata: {name: shop, labels: {cluster: shop}}
        spec:
          backup: nightly
          backoffLimit: 0 # so that a failed attempt fails the step at once
          objectStore: {uri: "s3://example-backups", useIAM: true}
    - name: user
      resource:
        apiVersion: couchbase.com/v2
        kind: CouchbaseUser
        metadata: {name: shop, labels: {cluster: shop}}
        spec: {authDomain: local, authSecret: shop-password}
    - name: group
      resource:
        apiVersion: couchbase.com/v2
        kind: CouchbaseGroup
        metadata: {name: shop-writers, labels: {cluster: shop}}
        spec: {roles: [{name: bucket_full_access, bucket: shop}]}
    # After the user and the group: this step waits until the cluster has both.
    - name: binding
      resource:
        apiVersion: couchbase.com/v2
        kind: CouchbaseRoleBinding
        metadata: {name: shop, labels: {cluster: shop}}
        spec:
          subjects: [{kind: CouchbaseUser, name: shop}]
          roleRef: {kind: CouchbaseGroup, name: shop-writers}
    # A pod that reads this ConfigMap cannot start before it exists.
    - name: address
      resource:
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: shop-database}
        data: {COUCHBASE_URL: "couchbase://shop-srv"}
  teardown:
    - name: delete-nodes
      timeout: 15m
      resource:
        apiVersion: batch/v1
        kind: Job
        metadata: {name: shop-delete-nodes}
        spec:
          backoffLimit: 1
          template:
            spec:
              restartPolicy: Never
              serviceAccountName: kops
              securityContext:
                runAsNonRoot: true
                runAsUser: 65532
                seccompProfile: {type: RuntimeDefault}
              containers:
                - name: kops
                  image: registry.invalid/kops:1.33
                  envFrom: [{configMapRef: {name: kops}}]
                  securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
                  command: [kops, delete, instancegroup, shop, --yes]
