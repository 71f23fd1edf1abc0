"""Parses the YAML and JSON of manifests and kubeconfigs as kubectl does, within size limits."""

import json
import math
import re
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

import yaml

if TYPE_CHECKING or yaml.__with_libyaml__:  # kubectl's parser is a port of libyaml
    from yaml import CSafeLoader as SafeLoader
else:
    from yaml import SafeLoader

MAX_BYTES = 64 * 2**20
"""The largest file that is accepted. A reader needs to read only one byte more than this."""

# A few hundred bytes of aliases that name each other can stand for gigabytes.
_MAX_ALIASED_BYTES = 2**20
_PUNCTUATION_BYTES = 3  # about what JSON puts around each value
_MAX_DEPTH = 100
_TAGS = "tag:yaml.org,2002:"
_BLANKS = re.compile(r"\s*")
_COMMON_MISTAKES = {
    r"^```": "remove the code fence",
    r"^//": "JSON has no comments",
    r"^\t+[\w-]": "indent with spaces, not tabs",
    r"^ *\xa0|^[ \w./-]+:\xa0": "it has a no-break space",
}


class Malformed(Exception):
    """The message follows the file's name. It never quotes the file, which may hold a secret."""


class _Loader(SafeLoader):
    """Builds only the types that JSON has, so a date stays text and every key is text."""

    _depth = 0
    _aliased_bytes = 0

    def construct_document(self, node: yaml.Node) -> Any:
        self._measure(node, {})
        return super().construct_document(node)

    def _measure(self, node: yaml.Node, known: dict[yaml.Node, tuple[int, int]]) -> tuple[int, int]:
        """The node's size and depth with its aliases expanded. Raises if they pass a limit."""
        if node in known:  # only an alias leads to the same node twice
            self._aliased_bytes += known[node][0]
            if self._aliased_bytes > _MAX_ALIASED_BYTES:
                raise Malformed(f"has aliases that expand to over {_MAX_ALIASED_BYTES >> 20} MiB")
            return known[node]
        size, depth = _PUNCTUATION_BYTES, 1
        if isinstance(node, yaml.ScalarNode):
            size += len(node.value)
        else:
            for child in chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value:
                child_size, child_depth = self._measure(child, known)
                size, depth = size + child_size, max(depth, child_depth + 1)
        if depth > _MAX_DEPTH:
            raise RecursionError
        known[node] = size, depth
        return size, depth

    def descend_resolver(self, *_: Any) -> None:
        self._depth += 1
        if self._depth > _MAX_DEPTH:  # libyaml would overflow the C stack
            raise RecursionError

    def ascend_resolver(self) -> None:
        self._depth -= 1

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        pairs = super().construct_mapping(node, deep).items()
        return {key if isinstance(key, str) else json.dumps(key): value for key, value in pairs}

    def construct_finite(self, node: yaml.ScalarNode) -> float | str:
        number: float = self.construct_yaml_float(node)
        return number if math.isfinite(number) else str(node.value)


_Loader.add_constructor(f"{_TAGS}float", _Loader.construct_finite)
_READ_AS = {"timestamp": "str", "value": "str", "binary": "str", "set": "map"}
for _tag, _plain in _READ_AS.items():
    _Loader.add_constructor(f"{_TAGS}{_tag}", _Loader.yaml_constructors[f"{_TAGS}{_plain}"])


class _ManifestLoader(_Loader):
    """Refuses manifests that were joined without ---, of which YAML would keep only the last."""

    def construct_document(self, node: yaml.Node) -> Any:
        pairs = node.value if isinstance(node, yaml.MappingNode) else []
        if again := [key for key, _ in pairs if key.value == "kind"][1:]:
            line = again[0].start_mark.line + 1
            raise Malformed(f"has a second kind at line {line}. Put --- between two manifests")
        return super().construct_document(node)


def decoded(content: bytes) -> str:
    if len(content) > MAX_BYTES:
        raise Malformed(f"is larger than {MAX_BYTES >> 20} MiB")
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as problem:
        raise Malformed(
            f"is not UTF-8 or UTF-16 at byte {problem.start}. Save it as UTF-8"
        ) from None


def documents_in(text: str, *, manifests: bool = False) -> list[object]:
    # YAML would take it for a part of the next key, and that document would be passed over.
    if (mark := text.find("\n\ufeff")) >= 0:
        line = text.count("\n", 0, mark) + 2
        raise Malformed(
            f"has a byte order mark at line {line}. Remove it, or do not join the files"
        )
    try:
        # JSON is tried first, since YAML lacks some of its escapes and several values in a row.
        try:
            return list(_json_values(text))
        except ValueError:
            return list(yaml.load_all(text, _ManifestLoader if manifests else _Loader))
    except RecursionError:
        raise Malformed("is nested too deeply") from None
    # PyYAML raises the last three for a value that does not fit its tag, such as `!!int a`.
    except (yaml.YAMLError, ValueError, KeyError, IndexError) as problem:
        raise Malformed(f"is not valid YAML{_explained(text, problem)}") from None


def _json_values(text: str) -> Iterator[object]:
    """Parse JSON values that follow one another, as jq prints them."""
    decoder, end = json.JSONDecoder(parse_constant=str), 0
    while (blanks := _BLANKS.match(text, end)) and blanks.end() < len(text):
        value, end = decoder.raw_decode(text, blanks.end())
        yield value


def _explained(text: str, problem: Exception) -> str:
    if isinstance(problem, yaml.reader.ReaderError):
        line = text.count("\n", 0, text.find(chr(problem.character))) + 1
        return f" at line {line}: it has the control character U+{problem.character:04X}"
    if not (isinstance(problem, yaml.MarkedYAMLError) and problem.problem_mark):
        return ": a value does not fit its tag"
    line = problem.problem_mark.line + 1
    # The parser reports these mistakes on a later line, with a message that does not name them.
    read = "\n".join(text.splitlines()[:line])
    for pattern, advice in _COMMON_MISTAKES.items():
        if mistake := re.search(pattern, read, re.MULTILINE):
            return f" at line {len(read[: mistake.end()].splitlines())}: {advice}"
    if isinstance(problem, yaml.constructor.ConstructorError | yaml.composer.ComposerError):
        # The library's message would quote a password that looks like a tag or an alias.
        return f" at line {line}: a value that begins with one of ! * & {{ needs quotes"
    return f" at line {line}: {problem.problem}"
