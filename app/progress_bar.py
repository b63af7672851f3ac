"""Progress, for someone who is watching."""

from typing import Any, Self


class ProgressBar:
    """It appears once there is work, on a terminal alone."""

    def __init__(self, work: str = "Ingesting", unit: str = " pages") -> None:
        self._work, self._unit = work, unit
        self._bar: Any = None

    def __call__(self, done: int, expected: int) -> None:
        from tqdm import tqdm

        if self._bar is None:
            options = {"unit": self._unit, "disable": None, "leave": False, "smoothing": 0.05}
            self._bar = tqdm(desc=self._work, total=expected, **options)
        self._bar.total = expected
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
