"""Small records that travel to workers by the million."""

from typing import Any


class Travelling:
    """Dataclasses with slots pickle themselves slowly: it took half of a driver's time."""

    __slots__: tuple[str, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple([getattr(self, name) for name in self.__slots__])
