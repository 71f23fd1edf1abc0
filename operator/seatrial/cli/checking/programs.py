"""Packs the programs that a trial runs in pods into a zip file, for a stock Python image.

The archive holds only source files, taken from what is installed with this command. It therefore
works on any node, whatever this machine's system, processor and version of Python are.
"""

import ast
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path

import seatrial
from seatrial.runtime.pods import IDLE

_ROOT = Path(seatrial.__file__).parent.parent


@cache
def packed_programs(package: str) -> bytes:
    """Return the programs of a package such as `seatrial.attach`, with all that they import."""
    files, libraries = _follow_imports(programs_of(package))
    for library in _with_dependencies(libraries):
        files |= _sources_of(library)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, path in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(name), path.read_bytes(), zipfile.ZIP_DEFLATED, 9)
    return packed.getvalue()


def programs_of(package: str) -> list[str]:
    """Name the modules that a pod can run: those under `pod` that test for `__main__`."""
    sources = sorted(_ROOT.joinpath(*package.split("."), "pod").rglob("*.py"))
    runnable = (each for each in sources if b'__name__ == "__main__"' in each.read_bytes())
    return [IDLE, *(".".join(each.relative_to(_ROOT).with_suffix("").parts) for each in runnable)]


def _follow_imports(modules: Iterable[str]) -> tuple[dict[str, Path], set[str]]:
    """Return Seatrial's files that the modules need, and the other packages that those import."""
    files: dict[str, Path] = {}
    others: set[str] = set()
    pending = list(modules)
    while pending:
        module = pending.pop()
        parts = module.split(".")
        if parts[0] != seatrial.__name__:
            others.add(parts[0])
            continue
        for name in ("/".join(parts) + ending for ending in (".py", "/__init__.py")):
            if name not in files and (path := _ROOT / name).is_file():
                files[name] = path
                parent = ".".join(name.split("/")[:-1])
                pending += [module.rpartition(".")[0], *_imports_in(path, parent)]
    return files, others


def _imports_in(source: Path, package: str) -> Iterator[str]:
    """Yield each name that may be an imported module, even if only a function imports it."""
    for node in ast.walk(ast.parse(source.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{each.name}" for each in node.names))


def _with_dependencies(packages: set[str]) -> set[str]:
    """Return the installed packages among these, and those that their distributions require.

    A requirement's marker is ignored, because the pod's Python need not be this one.
    """
    providers = _providers()
    pending = [name for each in packages for name in providers.get(each, ())]
    installed, needed = set().union(*providers.values()), set[str]()
    while pending:
        if (name := pending.pop()) in installed and name not in needed:
            needed.add(name)
            required = (each for each in metadata.requires(name) or [] if "extra ==" not in each)
            pending += (_normalized(re.split(r"[^\w.-]", each)[0]) for each in required)
    return {package for package, names in providers.items() if names & needed}


@cache
def _providers() -> dict[str, set[str]]:
    """Return the distributions that provide each top-level package."""
    found = metadata.packages_distributions().items()
    return {package: set(map(_normalized, filter(None, names))) for package, names in found}


def _normalized(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution).lower()


def _sources_of(package: str) -> dict[str, Path]:
    """Compiled extensions are left out. Each library has pure Python to fall back on."""
    spec = find_spec(package) if package.isidentifier() else None
    if spec is None or spec.origin is None:
        return {}
    origin = Path(spec.origin)
    if spec.submodule_search_locations is None:
        return {origin.name: origin} if origin.suffix == ".py" else {}
    root = origin.parent.parent
    return {each.relative_to(root).as_posix(): each for each in origin.parent.rglob("*.py")}
