"""The API path of each kind, with constants for the built-in kinds that Seatrial uses."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from seatrial.model.base import API_VERSION
from seatrial.model.kind import Kind


@dataclass(frozen=True)
class Resource:
    api_version: str
    kind: str
    plural: str
    namespaced: bool = True
    has_status: bool = field(default=False, compare=False)
    """Whether it has a status subresource. Only discovery fills this in."""
    subresource: str = ""

    @classmethod
    def of(cls, kind: Kind[Any, Any]) -> "Resource":
        return cls(API_VERSION, kind.name, kind.plural, kind.namespaced)

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        scope = f"/namespaces/{quote(namespace, safe='')}" if self.namespaced and namespace else ""
        item = f"/{quote(name, safe='')}" if name else ""
        part = f"/{self.subresource}" if self.subresource else ""
        return f"{api_root(self.api_version)}{scope}/{self.plural}{item}{part}"


def api_root(api_version: str) -> str:
    group, _, version = (quote(part, safe="") for part in api_version.rpartition("/"))
    return f"/apis/{group}/{version}" if group else f"/api/{version}"


ACCESS_REVIEWS = Resource(
    "authorization.k8s.io/v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews", False
)
CLAIMS = Resource("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
CLUSTER_ROLES = Resource("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles", False)
CLUSTER_ROLE_BINDINGS = Resource(
    "rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "clusterrolebindings", False
)
CONFIG_MAPS = Resource("v1", "ConfigMap", "configmaps")
CRDS = Resource(
    "apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", False
)
CSI_DRIVERS = Resource("storage.k8s.io/v1", "CSIDriver", "csidrivers", False)
CSI_NODES = Resource("storage.k8s.io/v1", "CSINode", "csinodes", False)
CSI_CAPACITIES = Resource("storage.k8s.io/v1", "CSIStorageCapacity", "csistoragecapacities")
EVENTS = Resource("v1", "Event", "events")
INGRESS_CLASSES = Resource("networking.k8s.io/v1", "IngressClass", "ingressclasses", False)
INGRESSES = Resource("networking.k8s.io/v1", "Ingress", "ingresses")
LEASES = Resource("coordination.k8s.io/v1", "Lease", "leases")
LIMIT_RANGES = Resource("v1", "LimitRange", "limitranges")
NAMESPACES = Resource("v1", "Namespace", "namespaces", False)
NODES = Resource("v1", "Node", "nodes", False)
PERSISTENT_VOLUMES = Resource("v1", "PersistentVolume", "persistentvolumes", False)
PODS = Resource("v1", "Pod", "pods")
PRIORITY_CLASSES = Resource("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", False)
QUOTAS = Resource("v1", "ResourceQuota", "resourcequotas")
ROLE_BINDINGS = Resource("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings")
ROLES = Resource("rbac.authorization.k8s.io/v1", "Role", "roles")
RUNTIME_CLASSES = Resource("node.k8s.io/v1", "RuntimeClass", "runtimeclasses", False)
SECRETS = Resource("v1", "Secret", "secrets")
SERVICE_ACCOUNTS = Resource("v1", "ServiceAccount", "serviceaccounts")
SERVICES = Resource("v1", "Service", "services")
STORAGE_CLASSES = Resource("storage.k8s.io/v1", "StorageClass", "storageclasses", False)
VOLUME_ATTACHMENTS = Resource("storage.k8s.io/v1", "VolumeAttachment", "volumeattachments", False)
