import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.gate.redaction import redacted
from tests.support.gates import manifest


def holding(*values):
    return manifest("apps/v1", "StatefulSet", "orders", spec={"values": list(values)})


@pytest.mark.parametrize(
    ("value", "message", "expected"),
    [
        (
            "s3cr3t",
            'env[0].name: Invalid value: "s3cr3t": bad',
            "env[0].name: Invalid value: …: bad",
        ),
        (
            -7,
            "spec.replicas: Invalid value: -7: too low",
            "spec.replicas: Invalid value: …: too low",
        ),
        (1234567, "the pin 1234567 is weak", "the pin … is weak"),
        ("pg://app:t0psecret@db/x", "denied: t0psecret is weak", "denied: … is weak"),
        ("correct horse", 'cannot parse "rrect ho"', 'cannot parse "…"'),
        ("orders", 'StatefulSet.apps "orders" is invalid', 'StatefulSet.apps "orders" is invalid'),
        ("0", "spec.ports[0]: is 0", "spec.ports[0]: is …"),
        ("name", "metadata.name is wrong", "metadata.name is wrong"),
        ("until up; do echo waiting for node; done", "waiting for a node", "waiting for a node"),
        ("memory", "1 Insufficient memory", "1 Insufficient memory"),
        ("memory", 'cannot parse "memory"', 'cannot parse "…"'),
        ("create user with swordfish", "user swordfish is weak", "user … is weak"),
        ("user with data", "bad: user with data", "bad: …"),
        ("x", 'unknown field "spec.nodeSelecter"', 'unknown field "spec.nodeSelecter"'),
    ],
)
def test_values_go_and_the_rest_stays(value, message, expected):
    assert redacted(message, holding(value)) == expected


@pytest.mark.parametrize("lead", [8180, 8190, 8191, 8192])
def test_a_long_message_is_not_cut_within_a_value(lead):
    assert "Zq" not in redacted("." * lead + "Zq-secret", holding("Zq-secret"))


@given(
    st.text(max_size=20).map(lambda tail: f"Zq{tail}"),
    st.sampled_from(["denied: {}", "Invalid value: {}: bad", "got core.Env{{Value:{}}}", "({})."]),
    st.sampled_from([str, json.dumps, lambda text: json.dumps(text, ensure_ascii=False)]),
)
def test_no_value_survives_however_it_is_quoted(secret, form, quote):
    assert "Zq" not in redacted(form.format(quote(secret)), holding({"deep": [secret]}))
