"""The cells of the matrix that are known not to pass, and why."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple


class Cell(NamedTuple):
    """One step, with the SDK in one role."""

    sdk: str
    role: str
    release: str
    transport: str
    step: str


@dataclass(frozen=True)
class Known:
    """Cells that fail with an error that holds `evidence`. A `*` in `cells` matches anything."""

    cells: Cell
    mark: str
    evidence: str
    cause: str

    def covers(self, cell: Cell) -> bool:
        return all(map(fnmatchcase, cell, self.cells))


EXCEPTIONS: list[Known] = []
