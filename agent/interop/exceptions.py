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


# The SDKs whose sellers leave a 3.1 member in a 3.0 reply, with its pointer.
STRAY_MEMBERS = {"6.6.0": "/cache_scope", "7.0.3": "/cache_scope"}

WRONG_SCHEMAS = "It asks for 3.0, and then holds the answer to its 3.1 schemas."

EXCEPTIONS = [
    Known(Cell("6.6.0", "buyer", "3.0", "*", step), "peer", evidence, cause)
    for step, evidence, cause in [
        ("get_products", "'cache_scope' is a required property", WRONG_SCHEMAS),
        ("create_media_buy", "/status value not in allowed enum", WRONG_SCHEMAS),
        ("get_media_buys", "KeyError('media_buy_id')", "It has refused the answer with the id."),
    ]
]
