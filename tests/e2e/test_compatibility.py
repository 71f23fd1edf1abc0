"""A real API server, with today's CRDs, takes what earlier releases stored."""

import json

import pytest

from tests.support.released import RESOURCES, kind_of, stored, title


@pytest.mark.parametrize("path", RESOURCES, ids=title)
def test_its_spec_passes_todays_schema_and_rules(cluster, path):
    obj = stored(path)
    place = {"namespace": "default"} if kind_of(obj).namespaced else {}
    del obj["status"]
    obj["metadata"] = {"name": "released", **place}

    result = cluster.kubectl_apply(obj, "--dry-run=server", "--validate=strict", "--output=json")

    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["spec"].keys() >= obj["spec"].keys()
