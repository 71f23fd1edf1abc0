import json
import logging
from functools import partial

import kopf
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from hypothesis import given
from hypothesis import strategies as st
from kopf._cogs.clients import api, auth
from pydantic import ValidationError

from seatrial.model.gate_spec import GateSpec, is_deeper
from seatrial.runtime.deep_json import DepthLimitedDecoder, limit_json_depth
from tests.support.gates import podless_gate

TRICKY = st.text('[]{}"\\a')
SHALLOW = st.recursive(
    TRICKY | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(TRICKY, inner)
)


def gate_text(filler):
    written = podless_gate("home", ttl="1h")
    written["spec"]["database"]["template"]["filler"] = "HERE"
    return json.dumps(written).replace('"HERE"', filler)


@given(SHALLOW)
def test_what_is_not_deep_is_read_as_it_is(value):
    text = gate_text(json.dumps(value))

    assert DepthLimitedDecoder().decode(text) == json.loads(text)


@pytest.mark.parametrize("depth", [101, 700, 9000])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"}":', "}")])
def test_a_gate_that_is_too_deep_keeps_its_other_fields_and_is_refused(depth, opening, closing):
    spec = DepthLimitedDecoder().decode(gate_text(opening * depth + "1" + closing * depth))["spec"]

    assert spec["ttl"] == "1h"
    with pytest.raises(ValidationError, match="more than 100 levels"):
        GateSpec.model_validate(spec)


@pytest.mark.parametrize("level", ['{"a":', '{"{}":', '{"b":{},"a":', '{"}}]]":'])
def test_no_text_or_empty_object_hides_a_gates_depth(level):
    value = DepthLimitedDecoder().decode(gate_text(level * 400 + "{}" + "}" * 400))

    assert not is_deeper(value, 121)


def test_any_other_object_is_read_too():
    text = '{"deep":' + "[" * 9000 + "]" * 9000 + ',"kind":"Pod"}'

    assert DepthLimitedDecoder().decode(text)["kind"] == "Pod"


def test_text_that_is_cut_short_is_still_an_error():
    with pytest.raises(json.JSONDecodeError):
        DepthLimitedDecoder().decode(gate_text("[" * 500))


async def test_kopfs_watch_parses_with_the_decoder_that_we_replace(monkeypatch):
    """This fails if kopf or Python stops going through `json._default_decoder`."""
    monkeypatch.setattr(json, "_default_decoder", json._default_decoder)  # It is restored later.
    limit_json_depth()

    async def watch(_):
        return web.Response(text=gate_text("[" * 9000 + "]" * 9000) + "\n")

    app = web.Application()
    app.router.add_get("/watch", watch)
    async with TestServer(app) as server:
        context = auth.APIContext(kopf.ConnectionInfo(server=str(server.make_url(""))))
        monkeypatch.setattr(api, "request", partial(api.request, context=context))
        stream = api.stream("/watch", settings=kopf.OperatorSettings(), logger=logging.getLogger())
        events = [each async for each in stream]
        await context.close()

    assert [each["spec"]["ttl"] for each in events] == ["1h"]
