"""The forms that the Python API's arguments may take."""

import os
from collections.abc import Iterable

type PathLike = str | os.PathLike[str]
type Paths = PathLike | Iterable[PathLike]
type Region = tuple[int, int, int, int] | str


def flatten(paths: Iterable[Paths]) -> list[PathLike]:
    return [
        path for some in paths for path in ([some] if isinstance(some, str | os.PathLike) else some)
    ]


def texts(some: str | Iterable[str]) -> list[str]:
    return [some] if isinstance(some, str) else list(some)


def unwatched(done: int, expected: int) -> None:
    pass
