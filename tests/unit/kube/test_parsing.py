import pytest

from seatrial.kube.parsing import MAX_BYTES, Malformed, decoded, documents_in


def test_yaml_gives_only_what_json_has():
    text = "{2: 2026-01-05, true: !!set {a}, b: &c {d: =}, e: {<<: *c}}"

    assert documents_in(text) == [
        {"2": "2026-01-05", "true": {"a": None}, "b": {"d": "="}, "e": {"d": "="}}
    ]


def test_a_number_that_json_lacks_stays_text():
    assert documents_in("[.inf, .nan, 1.5]") == [[".inf", ".nan", 1.5]]
    assert documents_in("[Infinity, NaN, 1.5]") == [["Infinity", "NaN", 1.5]]


def test_a_key_may_repeat_as_it_does_in_many_charts():
    text = "kind: A\nlabels: {kind: b, kind: c}\n"

    assert documents_in(text, manifests=True) == [{"kind": "A", "labels": {"kind": "c"}}]


def nested_aliases(levels, template):
    lines = [f"a{n}: &a{n} " + template.replace("*", f"*a{n - 1}") for n in range(1, levels)]
    return "\n".join(["a0: &a0 {k: v}", *lines])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param(nested_aliases(30, "[*, *, *]"), "expand to over 1 MiB", id="lists"),
        pytest.param(nested_aliases(30, "{<<: [*, *, *]}"), "expand to over 1 MiB", id="merges"),
        pytest.param(
            "\n---\n".join([nested_aliases(9, "[*, *, *]")] * 100),
            "expand to over 1 MiB",
            id="spread over documents",
        ),
        pytest.param(nested_aliases(200, "[*]"), "nested too deeply", id="a long chain"),
        pytest.param("&a [*a]", "nested too deeply", id="a cycle"),
    ],
)
def test_aliases_may_not_expand_without_limit(text, message):
    with pytest.raises(Malformed, match=message):
        documents_in(text)


def test_a_large_file_without_aliases_is_limited_only_by_its_size():
    assert documents_in(decoded(b"a: " + b"x" * 2**21)) == [{"a": "x" * 2**21}]
    with pytest.raises(Malformed, match="is larger than 64 MiB"):
        decoded(bytes(MAX_BYTES + 1))
