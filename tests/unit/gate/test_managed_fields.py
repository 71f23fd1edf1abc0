import pytest

from seatrial.gate.managed_fields import field_digests, ownership_patch, remove_leftovers

OLD, KEPT = ('k:{"name":"OLD"}', 'k:{"name":"KEPT"}')
ITEM = {".": {}, "f:name": {}, "f:value": {}}
PORT = 'k:{"containerPort":1,"protocol":"TCP"}'


def after(before, manifest, theirs):
    """The fields of the other manager and of Seatrial, once the patch has been applied."""
    entries = [
        {"manager": "vendor", "operation": "Update", "fieldsV1": theirs},
        {"manager": "seatrial", "operation": "Apply", "fieldsV1": {}},
    ]
    existing = {"metadata": {"uid": "1", "managedFields": list(entries)}}
    for each in ownership_patch(existing, field_digests(before), manifest):
        if each["op"] == "replace":
            entries[int(each["path"].rpartition("/")[2])] = each["value"]
    return tuple(each["fieldsV1"] for each in entries)


@pytest.mark.parametrize(
    ("before", "manifest", "theirs", "left", "taken"),
    [
        pytest.param(
            {"a": 1, "b": 1},
            {"b": 2},
            {"f:a": {}, "f:b": {}, "f:c": {}},
            {"f:b": {}, "f:c": {}},
            {"f:a": {}},
            id="a field",
        ),
        pytest.param(
            {"a": {"b": 1}},
            {},
            {"f:a": {"f:default": {}}},
            {},
            {"f:a": {".": {}, "f:default": {}}},
            id="a whole section",
        ),
        pytest.param(
            {"env": [{"name": "OLD"}, {"name": "KEPT"}]},
            {"env": [{"name": "KEPT"}]},
            {"f:env": {OLD: ITEM, KEPT: ITEM}},
            {"f:env": {KEPT: ITEM}},
            {"f:env": {OLD: ITEM}},
            id="an item",
        ),
        pytest.param(
            {"ports": [{"name": "a", "containerPort": 1}]},
            {},
            {"f:ports": {PORT: {}}},
            {},
            {"f:ports": {PORT: {}}},
            id="an item whose key is not its name",
        ),
        pytest.param(
            {"env": [{"name": "OLD"}]},
            {},
            {"f:env": {OLD: ITEM, KEPT: ITEM}},
            {"f:env": {KEPT: ITEM}},
            {"f:env": {OLD: ITEM}},
            id="another's item of a dropped list",
        ),
        pytest.param(
            {"labels": {"a": "1"}},
            {},
            {"f:labels": {".": {}, "f:a": {}, "f:b": {}}},
            {"f:labels": {".": {}, "f:b": {}}},
            {"f:labels": {"f:a": {}}},
            id="another's label",
        ),
        pytest.param({"a": 1}, {"a": None}, {"f:a": {}}, {}, {"f:a": {}}, id="a null"),
        pytest.param({}, {}, {"f:a": {}}, {"f:a": {}}, {}, id="what it never had"),
    ],
)
def test_the_gate_takes_from_others_only_what_the_edit_drops(before, manifest, theirs, left, taken):
    assert after(before, manifest | {"kind": "Any"}, theirs) == (left, taken)


def test_what_an_apply_leaves_in_an_empty_part_is_removed_afterwards():
    before = {"spec": {"servers": [{"name": "a", "env": [{"name": "OLD"}], "limits": {"a/b": 1}}]}}
    manifest = {"spec": {"servers": [{"name": "a", "env": [], "limits": {}}]}}
    server = {"name": "a", "env": [{"name": "OLD"}, {"name": "THEIRS"}], "limits": {"a/b": 1}}
    stored = {"metadata": {"uid": "1"}, "spec": {"servers": [server]}}

    patch = remove_leftovers(stored, field_digests(before), manifest)

    assert server == {"name": "a", "env": [{"name": "THEIRS"}], "limits": {}}
    removed = [each["path"] for each in patch if each["op"] == "remove"]
    assert removed == ["/spec/servers/0/limits/a~1b", "/spec/servers/0/env/0"]


def test_the_digests_tell_no_value():
    def secret(password):
        return field_digests({"stringData": {"password": password}, "args": [password]})

    assert secret("one") == secret("two")
