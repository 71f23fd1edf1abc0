import pytest

from seatrial_lab.api import Api, named
from seatrial_lab.credentials import kubeconfig_with_token
from seatrial_lab.waiting import wait_for
from tests.support.cluster import Cluster


@pytest.fixture
def tenant(cluster, namespace, tmp_path):
    """The cluster for someone who has the built-in role `edit` in a granted namespace, only."""
    cluster.api.create(named("ServiceAccount", "tenant", namespace))
    binding = named("RoleBinding", "tenant", namespace)
    binding["roleRef"] = {"kind": "ClusterRole", "name": "edit"}
    binding["subjects"] = [{"kind": "ServiceAccount", "name": "tenant", "namespace": namespace}]
    cluster.api.create(binding)
    path = f"/api/v1/namespaces/{namespace}/serviceaccounts/tenant/token"
    token = cluster.api.request("POST", path, json={"spec": {}}).json()["status"]["token"]
    kubeconfig = tmp_path / "tenant.kubeconfig"
    kubeconfig.write_text(kubeconfig_with_token(cluster.lab.kubeconfig, token))
    api = Api(kubeconfig)
    asked = {"verb": "create", "resource": "pods", "namespace": namespace}
    review = {**named("SelfSubjectAccessReview", ""), "spec": {"resourceAttributes": asked}}
    wait_for("the binding", lambda: api.create(review)["status"]["allowed"])
    return Cluster(cluster.lab, api, cluster.created)
