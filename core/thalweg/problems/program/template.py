"""A program's input files, copied for each evaluation with the variables filled in."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from thalweg.errors import EvaluationError, InputError

# All of it is copied for every evaluation. More than this is a mistake, such as a home folder.
_MOST_FILES = 10_000
_MOST_BYTES = 10**9


class Template:
    """A file or a folder in whose text files each `{name}` stands for a value.

    Files are treated as bytes, so their encodings and line ends stay as they are.

    Attributes:
        used: The names that some file holds.
    """

    def __init__(self, path: Path, names: Iterable[str], output: Path | None) -> None:
        # ${name} is how shells and many solvers refer to variables of their own.
        spelt = b"|".join(re.escape(os.fsencode(name)) for name in names)
        self._placeholder = re.compile(rb"\{(?<!\$\{)(" + spelt + rb")\}")
        self._root = path.resolve()
        self._sources: dict[Path, Path] = {}
        self._filled: set[Path] = set()
        self.used: set[str] = set()
        digest = hashlib.sha256()
        try:
            for place, source in sorted(self._listing(path)):
                content = self._content(source)
                is_text = not source.is_symlink() and b"\0" not in content
                if is_text and (found := set(self._placeholder.findall(content))):
                    self._filled.add(place)
                    self.used.update(map(os.fsdecode, found))
                elif place == output:
                    continue  # An old result would pass for that of a program that wrote none.
                self._sources[place] = source
                digest.update(os.fsencode(place.as_posix()) + hashlib.sha256(content).digest())
        except OSError as error:
            raise InputError(
                f"Cannot read the template {error.filename or path}: {error.strerror}."
            ) from None
        self.checksum = digest.digest()

    def __contains__(self, place: str) -> bool:
        return Path(place) in self._sources

    def copy(self, folder: Path, values: Mapping[str, object]) -> None:
        """Write the files into an empty folder."""

        def value(found: re.Match[bytes]) -> bytes:
            return os.fsencode(str(values[os.fsdecode(found[1])]))

        try:
            for place, source in self._sources.items():
                if source.is_symlink():
                    (folder / place).symlink_to(self._target(source))
                elif source.is_dir():
                    (folder / place).mkdir()
                elif place in self._filled:
                    (folder / place).write_bytes(self._placeholder.sub(value, source.read_bytes()))
                    shutil.copymode(source, folder / place)
                else:
                    shutil.copy2(source, folder / place)
        except OSError as error:
            raise EvaluationError(f"could not be given its template: {error}") from None

    def _listing(self, path: Path) -> Iterator[tuple[Path, Path]]:
        """Yield each entry's place in a copy, and its source."""
        is_folder, size = self._root.is_dir(), 0
        for count, source in enumerate(_walk(self._root) if is_folder else [self._root], 1):
            size += source.lstat().st_size
            if count > _MOST_FILES or size > _MOST_BYTES:
                raise InputError(
                    f"The template {path} has over {_MOST_FILES:,} files or {_MOST_BYTES / 1e9:g} "
                    "GB, which each evaluation would copy. Put links to the large ones in it."
                )
            if not (source.is_file() or source.is_dir() or source.is_symlink()):
                raise InputError(f"The template {source} is neither a file nor a folder.")
            yield source.relative_to(self._root) if is_folder else Path(path.name), source

    def _content(self, source: Path) -> bytes:
        if source.is_symlink():
            return os.fsencode(self._target(source))
        return source.read_bytes() if source.is_file() else b""

    def _target(self, link: Path) -> str:
        """Return where a link's copy leads: to the copy of its target, if there is one."""
        target = os.path.realpath(link)
        is_copied = Path(target).is_relative_to(self._root)
        return os.path.relpath(target, link.parent) if is_copied else target


def _walk(folder: Path) -> Iterator[Path]:
    for entry in folder.iterdir():
        yield entry
        if entry.is_dir() and not entry.is_symlink():
            yield from _walk(entry)
