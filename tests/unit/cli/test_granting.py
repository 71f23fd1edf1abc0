"""`seatrial grant --repair` makes the Namespace the owner of a grant's bindings outside it."""

from unittest.mock import Mock

import pytest

from seatrial.cli.granting import repair_grants
from seatrial.cli.rights import AUDIT_READER, Grant, grant_objects
from seatrial.kube.resources import CLUSTER_ROLE_BINDINGS


@pytest.mark.parametrize("owners", [[], [{"uid": "another"}]], ids=["no owner", "another owner"])
def test_a_repair_never_replaces_another_owner(owners, capsys):
    stored = {"creationTimestamp": "2026-01-01T00:00:00Z", "resourceVersion": "1"}
    objects = dict(grant_objects(Grant("shop", roles=[(None, AUDIT_READER)])))
    binding = objects[CLUSTER_ROLE_BINDINGS]
    binding["metadata"] |= {**stored, "ownerReferences": owners}
    client = Mock()
    client.items = lambda kind, **_: [binding] if kind is CLUSTER_ROLE_BINDINGS else []
    client.get = lambda _, namespace, name: {
        "metadata": {**stored, "name": name, "namespace": namespace, "uid": name}
    }

    changes = list(repair_grants(client))

    assert len(changes) == client.patch.call_count == (0 if owners else 1)
    assert ("It has another owner" in capsys.readouterr().err) == bool(owners)
