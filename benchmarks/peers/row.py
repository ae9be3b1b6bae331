"""What a row of the comparison is. Each NAME_rows.py lists its own in ROWS."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Row:
    name: str
    # Arrays of inputs.py. They are passed to each peer, and are there for NAME_rows.cpp to read.
    inputs: list[str]
    # The timed jobs. A peer whose name starts with "oneDAL" runs with scikit-learn patched, so
    # jobs must look its classes up when they run.
    peers: dict[str, Callable[..., Any]]
    quality_name: str
    # Scores a job's result, given the inputs after it, off the clock.
    quality: Callable[..., float] = lambda result, *_: float(result)
    # Whether dlib_peer.cpp has this row.
    has_dlib: bool = False
    # Peers that answer far less exactly, and so are left out of the mean.
    rough: tuple[str, ...] = ()
