from copy import deepcopy

import pytest

from seatrial.kube.errors import Refused
from seatrial.runtime.pod_identity import DEFAULT_ID, create_pod

DEFAULTS = dict.fromkeys(["runAsUser", "runAsGroup", "fsGroup"], DEFAULT_ID)


class Admission:
    """A stand-in for an API server that may assign IDs as OpenShift does, or have a full quota."""

    def __init__(self, assigns=False, refusals=0):
        self.requests, self._assigns, self._refusals = 0, assigns, refusals

    async def create(self, _resource, _namespace, pod, dry_run=False):
        self.requests += 1
        spec = (pod := deepcopy(pod))["spec"]
        if self._assigns:
            if spec["securityContext"].keys() & {"runAsUser", "fsGroup"}:
                raise Refused("not in the range")
            spec["securityContext"]["fsGroup"] = 7
            spec["containers"][0]["securityContext"] = {"runAsUser": 7}
        if self.requests <= self._refusals:
            raise Refused("exceeded quota")
        return pod


async def created(admission, ids):
    pod = {"spec": {"securityContext": ids, "containers": [{}]}}
    return (await create_pod(admission, "shop", pod))["spec"]["securityContext"]


async def test_an_ordinary_cluster_gets_one_request_with_the_defaults():
    admission = Admission()
    assert (await created(admission, DEFAULTS), admission.requests) == (DEFAULTS, 1)


async def test_ids_are_left_to_admission_and_no_group_stays_without_its_user():
    assert await created(Admission(assigns=True), DEFAULTS) == {"fsGroup": 7}


async def test_an_id_that_the_user_chose_is_never_replaced():
    with pytest.raises(Refused, match="not in the range"):
        await created(Admission(assigns=True), DEFAULTS | {"fsGroup": 2000})


async def test_a_passing_refusal_does_not_leave_a_pod_without_its_group():
    with pytest.raises(Refused, match="quota"):
        await created(Admission(refusals=1), DEFAULTS)
