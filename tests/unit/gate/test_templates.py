from copy import deepcopy
from datetime import date
from unittest.mock import Mock

import pytest

from seatrial.gate.templates import database_template
from seatrial.model.gate import GATED_DATABASE_CLUSTER
from seatrial.runtime.context import ReconcileContext
from tests.support.gates import gate


@pytest.fixture
def context():
    body = gate("shop")
    body["metadata"] |= {"uid": "0", "generation": 1, "resourceVersion": "1"}
    return ReconcileContext(Mock(), GATED_DATABASE_CLUSTER, body)


def test_a_waiting_gate_holds_one_copy_of_its_template(context):
    template, later = database_template(context.spec), deepcopy(context.body)
    context.update(later)
    assert template.body["spec"] is later["spec"]["database"]["template"]["spec"]


def test_a_template_is_json_even_if_its_yaml_was_not(context):
    context.body["spec"]["database"]["template"]["spec"]["since"] = date(2026, 1, 2)
    assert database_template(context.spec).body["spec"]["since"] == "2026-01-02"
