"""The figures of each kind of trial, which are compared between runs.

A figure that a kind's module yields is shown and compared by reports. If it is a median, the
operator also watches it for the finding Regressed.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from seatrial.model.attach import AttachResults
from seatrial.model.base import Model
from seatrial.model.figures import attach, ingress, pinning
from seatrial.model.figures.figure import Figure
from seatrial.model.ingress_results import IngressResults
from seatrial.model.pinning import PinningResults

_FIGURES: dict[type, Callable[[Any], Iterable[Figure]]] = {
    AttachResults: attach.figures,
    IngressResults: ingress.figures,
    PinningResults: pinning.figures,
}
_SETTINGS: dict[type, Callable[[Any], Mapping[str, object]]] = {
    AttachResults: attach.settings,
    IngressResults: ingress.settings,
    PinningResults: pinning.settings,
}


def figures_of(results: Model | None) -> list[Figure]:
    figures = _FIGURES.get(type(results))
    return list(figures(results)) if figures else []


def versions_of(results: Model | None) -> dict[str, str]:
    """The versions and settings under which the figures were measured, as far as they are known."""
    settings = _SETTINGS.get(type(results))
    return known_settings(settings(results)) if settings else {}


def known_settings(settings: Mapping[str, object]) -> dict[str, str]:
    """Each as text, with a list's distinct values joined. Those that are None are left out."""
    shown = {name: _listed(value) for name, value in settings.items()}
    return {name: text for name, text in shown.items() if text}


def _listed(value: object) -> str:
    values = value if isinstance(value, list) else [value]
    return "; ".join(sorted({str(each) for each in values if each is not None}))
