"""Files and folders, on a disk or under `s3://`."""

import os
import re
import uuid
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
from pyarrow import fs

from .errors import SamehandError

S3 = "s3://"
DRAFT = ".part"


@dataclass(frozen=True, slots=True)
class Place:
    address: str

    @classmethod
    def of(cls, name: str | os.PathLike[str] | Place) -> Place:
        if isinstance(name, Place):
            return name
        if re.search("[\ud800-\udfff]", os.fspath(name)):
            raise SamehandError(f"{os.fsencode(name)!r} is not UTF-8 text. Choose another name.")
        if os.fspath(name).startswith(S3):
            address = os.fspath(name).rstrip("/")
            if {"", ".", ".."} & set(address[len(S3) :].split("/")):
                raise SamehandError(f"{name} is not an address of the form s3://bucket/prefix.")
            return cls(address)
        return cls(str(Path(name).expanduser().absolute()))

    def __truediv__(self, name: str) -> Place:
        return Place(f"{self.address}/{name}")

    def __str__(self) -> str:
        return self.address

    @property
    def on_s3(self) -> bool:
        return self.address.startswith(S3)

    @property
    def bucket(self) -> Place:
        return Place(S3 + self._path.partition("/")[0])

    @property
    def delta_address(self) -> str:
        return S3 + quote(self._path) if self.on_s3 else self.address

    def info(self) -> fs.FileInfo:
        return self._files.get_file_info(self._path)

    def exists(self) -> bool:
        return bool(self.info().type != fs.FileType.NotFound)

    def entries(self, recursive: bool = False) -> list[fs.FileInfo]:
        """Empty if there is no such folder."""
        # Arrow's own allowance fails if another process makes the folder at that moment.
        if not (self.on_s3 or self.exists()):
            return []
        selector = fs.FileSelector(self._path, allow_not_found=True, recursive=recursive)
        return list(self._files.get_file_info(selector))

    def open(self) -> pa.NativeFile:
        return self._files.open_input_file(self._path)

    def read(self) -> bytes:
        with self.open() as file:
            return bytes(file.read())

    def write(self, content: bytes | memoryview) -> None:
        """The file appears whole or not at all, and outlives a power cut once this returns."""
        try:
            if self.on_s3:
                with self._files.open_output_stream(self._path, compression=None) as file:
                    file.write(content)
            else:
                _write_durably(Path(self.address), content)
        except OSError as error:
            raise OSError(error.errno, error.strerror or str(error), self.address) from error

    def delete(self) -> None:
        self._files.delete_file(self._path)

    def delete_folder(self) -> None:
        self._files.delete_dir(self._path)

    def delta_options(self) -> dict[str, str]:
        """What Delta Lake needs to reach the same server as Arrow does."""
        if not self.on_s3:
            return {}
        plain = (_endpoint() or "").startswith("http://")
        return {"AWS_REGION": self._files.region, "AWS_ALLOW_HTTP": str(plain).lower()}

    @property
    def _path(self) -> str:
        return self.address.removeprefix(S3)

    @property
    def _files(self) -> fs.FileSystem:
        return _s3(self.bucket._path, _endpoint()) if self.on_s3 else fs.LocalFileSystem()


def _endpoint() -> str | None:
    """Delta Lake obeys each of these, so Arrow must, or shards would go to another server."""
    names = "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"
    return next(filter(None, map(os.environ.get, names)), None)


@cache
def _s3(bucket: str, endpoint: str | None) -> fs.FileSystem:
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    return fs.S3FileSystem(
        endpoint_override=endpoint,
        region=region or ("us-east-1" if endpoint else fs.resolve_s3_region(bucket)),
        connect_timeout=10,
        request_timeout=60,
        allow_delayed_open=True,
    )


def _write_durably(path: Path, content: bytes | memoryview) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(uuid.uuid4().hex + DRAFT)
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
