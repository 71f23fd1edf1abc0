import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.model.selector import LabelSelector, as_text, matches

keys = st.sampled_from(["a", "in", "example.com/b"])
values = st.sampled_from(["", "x", "notin"])
label_sets = st.dictionaries(keys, values)
requirements = st.fixed_dictionaries(
    {
        "key": keys,
        "operator": st.sampled_from(["In", "NotIn"]),
        "values": st.lists(values, min_size=1),
    }
) | st.fixed_dictionaries({"key": keys, "operator": st.sampled_from(["Exists", "DoesNotExist"])})
selectors = st.fixed_dictionaries(
    {"matchLabels": label_sets, "matchExpressions": st.lists(requirements, max_size=3)}
)


def requiring(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ({}, True),
        ({"matchLabels": {"app": "db"}}, True),
        ({"matchLabels": {"app": "db", "tier": "a"}}, False),
        (requiring("app", "In", "web", "db"), True),
        (requiring("tier", "In", "db"), False),
        (requiring("app", "NotIn", "db"), False),
        (requiring("tier", "NotIn", "db"), True),
        (requiring("app", "Exists"), True),
        (requiring("app", "DoesNotExist"), False),
        ({"matchLabels": {"app": "db"}, **requiring("tier", "Exists")}, False),
    ],
)
def test_matches(selector, expected):
    assert matches(selector, {"app": "db"}) is expected


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ({"matchLabels": {"example.com/app": "db", "tier": ""}}, "example.com/app=db,tier="),
        (requiring("app", "In", "web", "db"), "app in (db,web)"),
        (requiring("app", "NotIn", "db", "", ""), "app notin (,db)"),
        (requiring("app", "Exists"), "app"),
        ({"matchLabels": {"app": "db"}, **requiring("tier", "DoesNotExist")}, "app=db,!tier"),
    ],
)
def test_as_text(selector, expected):
    assert as_text(selector) == expected


@pytest.mark.parametrize("text", ["a,b", "!a", "a!", "a=b", "a in (b)", "a)", "a\n", " a"])
def test_text_never_becomes_syntax(text):
    for selector in (
        {"matchLabels": {text: "db"}},
        {"matchLabels": {"app": text}},
        requiring(text, "Exists"),
        requiring("app", "In", text),
    ):
        with pytest.raises(ValueError, match="not valid in a label"):
            as_text(selector)


@pytest.mark.parametrize(
    ("labels", "selecting"),
    [
        ({"rack": "10"}, ["Gt"]),
        ({"rack": "08"}, ["Lt"]),
        ({"rack": "9"}, []),
        ({"rack": "1_0"}, []),
        ({"rack": ""}, []),
        ({}, []),
    ],
)
def test_a_node_affinity_compares_whole_numbers(labels, selecting):
    operators = ("Gt", "Lt", "Unheard")
    assert [it for it in operators if matches(requiring("rack", it, "9"), labels)] == selecting


def selects(text, labels):
    """The text, read by the grammar of the API server's labelSelector parameter."""

    def holds(term):
        if listed := re.fullmatch(r"(\S+) (in|notin) \((.*)\)", term):
            return (labels.get(listed[1]) in listed[3].split(",")) == (listed[2] == "in")
        key, equals, value = term.partition("=")
        if equals:
            return labels.get(key) == value
        return key[1:] not in labels if key.startswith("!") else key in labels

    return all(map(holds, re.findall(r"[^,(]+(?:\(.*?\))?", text)))


@given(selectors, label_sets)
def test_the_text_selects_what_the_selector_does(selector, labels):
    assert selects(as_text(selector), labels) == matches(selector, labels)


def accepts(reader, selector):
    try:
        reader(selector)
    except ValueError:
        return False
    return True


@given(*[st.text("aZ0-_./,\n", max_size=5) | st.sampled_from(["a" * 63, "a" * 64])] * 2)
def test_the_crd_takes_the_requirements_that_can_be_written_as_text(key, value):
    selector = requiring(key, "In", value)
    assert accepts(LabelSelector.model_validate, selector) == accepts(as_text, selector)


@pytest.mark.parametrize("key", ["", "/a", "a/", "a/b/c", "A.com/a", "-a.com/a", "a..com/a"])
def test_a_key_that_no_label_has_is_refused(key):
    assert not accepts(LabelSelector.model_validate, requiring(key, "DoesNotExist"))
