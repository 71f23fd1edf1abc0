"""Finding codes: one enum for each kind, and one for the codes that all kinds share.

`make generate` writes docs/findings.md from these enums. A member's docstring gives its meaning,
then a line that starts with "Effect:" and one that starts with "Remedy:".
"""

from enum import StrEnum


class Code(StrEnum):
    """What a finding is about, in one word. Users match on codes, so a value never changes."""
