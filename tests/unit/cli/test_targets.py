import json

import pytest
import yaml

from seatrial.cli.options import UsageError
from seatrial.cli.targets import fetch, target_named, targets_of
from seatrial_lab.lab import CHECKOUT

TEXT = (CHECKOUT / "examples/attach.yaml").read_text()
OBJECT = yaml.safe_load(TEXT)
OTHER = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"


def read(tmp_path, content, namespace=None):
    (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
    targets = targets_of(None, [str(tmp_path / "file")], namespace)
    return [(str(each), each.namespace) for each in targets]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(TEXT, id="plain"),
        pytest.param(TEXT.encode("utf-8-sig"), id="BOM"),
        pytest.param(TEXT.replace("\n", "\r\n").encode("utf-16"), id="PowerShell"),
        pytest.param(f"---\n{OTHER}---\n---\n{TEXT}---\n", id="several documents"),
        pytest.param(json.dumps(OBJECT, indent="\t"), id="JSON with tabs"),
        pytest.param(yaml.safe_dump({"kind": "List", "items": [OBJECT]}), id="List"),
        pytest.param(TEXT.encode("utf-16-be"), id="UTF-16 with no BOM"),
        pytest.param(f'{{"kind": "Pod"}}\n{json.dumps(OBJECT, indent=1)}\n', id="from jq"),
        pytest.param(TEXT.replace(": ", ":\t"), id="tabs after colons"),
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == [("alp/three-volumes", "seatrial")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("# nothing", "holds no resource"),
        (OTHER, "holds no resource"),
        ("a: [", "not valid YAML"),
        (f"# caf\xe9\n{TEXT}".encode("cp1252"), "not UTF-8 or UTF-16 at byte 5. Save it as UTF-8"),
        (f"\ufeff{OTHER}---\n\ufeff{TEXT}", "has a byte order mark at line 5"),
        (b"\x00\x01\x02", "not valid YAML"),
        (OTHER + TEXT, "a second kind at line 6. Put ---"),
        (f"```yaml\n{TEXT}```\n", "line 1: remove the code fence"),
        (TEXT.replace("  name", "\tname"), "line 5: indent with spaces"),
        (TEXT.replace("kind: ", "kind:\xa0"), "line 3: it has a no-break space"),
        (f"// mine\n{json.dumps(OBJECT, indent=1)}", "line 1: JSON has no comments"),
        ("a: b\nc: \x1b[0m", "line 2: it has the control character U.001B"),
        pytest.param("- " * 200, "nested too deeply", id="deep"),
        ("&a [*a]", "nested too deeply"),
        (TEXT.replace("  name: three-volumes\n", ""), "no metadata.name"),
        (TEXT.replace("AttachLatencyProbe", "Widget"), "the kinds are"),
        (TEXT.replace("Latency", "Latncy"), "Did you mean AttachLatencyProbe"),
        (TEXT.replace("seatrial.dev", "seatrail.dev"), "needs apiVersion: seatrial.dev/v1alpha1"),
        (TEXT.replace("namespace: seatrial", "namespace: other"), "but -n says seatrial"),
    ],
)
def test_bad_files_are_explained(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, content, "seatrial")


@pytest.mark.parametrize(
    "value", ["hunter2: [", "!hunter2", "*hunter2", "'hunter2", "!!int hunter2", "!!bool hunter2"]
)
def test_a_broken_secret_is_not_quoted(tmp_path, value):
    with pytest.raises(UsageError, match="not valid YAML") as caught:
        read(tmp_path, f"kind: Secret\nstringData:\n  password: {value}\n")
    assert "hunter2" not in str(caught.value).replace(str(tmp_path), "")


@pytest.mark.parametrize(("file", "message"), [("", "is empty"), ("a" * 300, "name too long")])
def test_a_name_that_no_file_has(monkeypatch, file, message):
    monkeypatch.chdir(CHECKOUT / "examples")
    with pytest.raises(UsageError, match=message):
        targets_of(None, [file], None)


@pytest.mark.parametrize(
    ("text", "namespace"), [("alp/.", "a"), ("alp/a", ".."), ("alp/\udcff", "a")]
)
def test_a_name_that_would_lead_elsewhere_is_not_asked_for(text, namespace):
    with pytest.raises(UsageError, match="is not the name"):
        fetch(None, target_named(text, namespace))


@pytest.mark.parametrize(
    "kind", ["alp", "AttachLatencyProbe", "attachlatencyprobes", "attachlatencyprobe.seatrial.dev"]
)
def test_kinds_are_called_as_in_kubectl(kind):
    assert str(target_named(f"{kind}/a", None)) == "alp/a"


@pytest.mark.parametrize("words", ["alp/a alp/b", "alp a b", "alp/a attachlatencyprobe/a alp/b"])
def test_several_are_named_as_in_kubectl(words):
    assert list(map(str, targets_of(words.split(), None, None))) == ["alp/a", "alp/b"]


def test_a_folder_stands_for_its_manifests(tmp_path):
    (tmp_path / "a.yaml").write_text(TEXT)
    (tmp_path / "b.json").write_text(json.dumps({**OBJECT, "metadata": {"name": "b"}}))
    (tmp_path / "notes.md").write_text("a: [")

    assert [each.name for each in targets_of(None, [str(tmp_path)], None)] == ["three-volumes", "b"]
