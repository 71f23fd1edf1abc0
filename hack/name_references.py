"""The Kustomize component that puts generated names into the manifests inside a gate.

Kustomize has no wildcard in a path, so each field is listed for each place that holds a manifest.
Nor can a path depend on that manifest's kind, and a path that meets text on its way fails the
build. So a database's own fields are not looked for in steps: a restore's `spec.backup` is text.
"""

import yaml

from seatrial.model.base import GROUP
from seatrial.model.gate import GATED_DATABASE_CLUSTER
from seatrial.model.gate_spec import StepStage

_DATABASE = "database/template"
_MANIFESTS = (_DATABASE, "database/companions", *(f"{stage}/resource" for stage in StepStage))
_POD_SPECS = ("spec", "spec/template/spec", "spec/jobTemplate/spec/template/spec")
_CONTAINERS = ("containers", "initContainers")

_IN_A_POD = {
    "Secret": (
        *(f"{each}/env/valueFrom/secretKeyRef/name" for each in _CONTAINERS),
        *(f"{each}/envFrom/secretRef/name" for each in _CONTAINERS),
        "imagePullSecrets/name",
        "volumes/projected/sources/secret/name",
        "volumes/secret/secretName",
    ),
    "ConfigMap": (
        *(f"{each}/env/valueFrom/configMapKeyRef/name" for each in _CONTAINERS),
        *(f"{each}/envFrom/configMapRef/name" for each in _CONTAINERS),
        "volumes/configMap/name",
        "volumes/projected/sources/configMap/name",
    ),
}
_IN_ANY_SPEC = {
    "Secret": (
        "env/valueFrom/secretKeyRef/name",
        "envFrom/secretRef/name",
        "authSecret",  # CouchbaseUser
        "authentication/password/valueFrom/secretKeyRef/name",  # KafkaUser
        "passwordSecretKeyRef/name",  # MariaDB, its User and its SqlJob
    ),
    "ConfigMap": (
        "env/valueFrom/configMapKeyRef/name",
        "envFrom/configMapRef/name",
        "sqlConfigMapKeyRef/name",  # MariaDB's SqlJob
    ),
}
_IN_A_DATABASES_SPEC = {
    "Secret": (
        # ClickHouse
        "templates/podTemplates/spec/containers/env/valueFrom/secretKeyRef/name",
        # CloudNativePG
        "backup/barmanObjectStore/s3Credentials/accessKeyId/name",
        "backup/barmanObjectStore/s3Credentials/secretAccessKey/name",
        "bootstrap/initdb/postInitApplicationSQLRefs/secretRefs/name",
        "bootstrap/initdb/secret/name",
        "bootstrap/recovery/secret/name",
        "externalClusters/barmanObjectStore/s3Credentials/accessKeyId/name",
        "externalClusters/barmanObjectStore/s3Credentials/secretAccessKey/name",
        "externalClusters/password/name",
        "managed/roles/passwordSecret/name",
        "superuserSecret/name",
        # Couchbase
        "backup/s3Secret",
        "security/adminSecret",
        # Elastic
        "auth/fileRealm/secretName",
        "secureSettings/secretName",
        # MariaDB
        "rootPasswordSecretKeyRef/name",
        # Percona
        "secrets/users",
        "secretsName",
        "users/passwordSecretRef/name",
        # RabbitMQ and Zalando
        "secretBackend/externalSecret/name",
        "tls/secretName",
    ),
    "ConfigMap": (
        # CloudNativePG
        "bootstrap/initdb/postInitApplicationSQLRefs/configMapRefs/name",
        "monitoring/customQueriesConfigMap/name",
        # MariaDB
        "myCnfConfigMapKeyRef/name",
        # Strimzi
        "kafka/metricsConfig/valueFrom/configMapKeyRef/name",
    ),
}


def _paths_naming(kind: str) -> list[str]:
    in_any = [f"{pod}/{field}" for pod in _POD_SPECS for field in _IN_A_POD[kind]]
    in_any += [f"spec/{field}" for field in _IN_ANY_SPEC[kind]]
    return [
        *(f"spec/{_DATABASE}/spec/{field}" for field in _IN_A_DATABASES_SPEC[kind]),
        *(f"spec/{manifest}/{field}" for manifest in _MANIFESTS for field in in_any),
    ]


def name_references() -> str:
    gate = {"group": GROUP, "kind": GATED_DATABASE_CLUSTER.name}
    references = [
        {
            "version": "v1",
            "kind": kind,
            "fieldSpecs": [{**gate, "path": path} for path in _paths_naming(kind)],
        }
        for kind in _IN_A_POD
    ]
    document = {"nameReference": references}
    return yaml.safe_dump(document, sort_keys=False, default_flow_style=None, width=200)
