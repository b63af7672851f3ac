"""Errors that users can act on. Their messages name the thing, the cause and the way out."""


class SamehandError(Exception):
    """The job could not be done, for a reason that lies in its input or surroundings."""


class UnreadableScan(SamehandError):
    """A file or one of its pages cannot be decoded. The message is the cause, without the path."""


class Unavailable(SamehandError):
    """A source cannot be listed now, but may be later."""


class NotReady(SamehandError):
    """The same request will be answered a little later."""


class NotFound(SamehandError):
    """What was named is not in the archive."""


class NoSuchPage(NotFound):
    """Its argument is the id."""

    def __str__(self) -> str:
        return (
            f"no indexed page has the id {self.args[0]!r}. `samehand pages --json` lists the ids."
        )


class Conflict(SamehandError):
    """The request is sound, but the archive is in no state for it."""


class NoPages(Conflict):
    pass


class StorageFault(SamehandError):
    """The archive or its cache cannot be read or written."""


class DamagedArchive(StorageFault):
    """A file of the archive is missing, or is not as it was written."""

    @classmethod
    def at(cls, place: object, cause: object) -> DamagedArchive:
        return cls(
            f"{place}: this part of the archive cannot be read ({cause}). "
            "Run `samehand check` on the archive."
        )


def explained(error: OSError | SamehandError) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)
