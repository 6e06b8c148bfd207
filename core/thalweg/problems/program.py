"""An external program as an objective."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from thalweg.errors import EvaluationError, InputError
from thalweg.processes import kill_tree, remove_at_death

_NUMBER = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[ed][+-]?\d+)?|nan|inf|infinity)", re.I)
_SCRIPTS = (".py", ".sh", ".jl", ".r", ".m", ".js", ".pl", ".rb", ".lua")
_SHELL_WORDS = ("|", "||", "&&", "<", ">", ">>", "2>", "2>&1")
_QUOTED = re.compile(r""" \\. | '[^']*' | "(?:\\.|[^"\\])*" """, re.VERBOSE)
_STDOUT_BYTES = 16_000_000
_STDERR_BYTES = 2000


class Program:
    """Runs a command for each evaluation, without a shell, and reads its value from stdout.

    The command is split into arguments first. Then each `{name}` of a variable is replaced, so a
    value always stays within one argument; `{dir}` is a fresh folder, removed afterwards. However
    this process ends, the program and its descendants end with it, and the folder goes.

    Args:
        command: Such as "sim --rate {rate} --out {dir}/result".
        names: The variables, which are passed as keywords.
        pattern: A regular expression; the first group of its last match in stdout is the value.
            Without it, the last line must be the value and nothing else.
        residuals: The value is a vector of numbers, separated by spaces or commas.
        scratch: Where to make the folders; by default, with the system's temporary files.
    """

    def __init__(
        self,
        command: str,
        names: Iterable[str],
        *,
        pattern: str | None = None,
        residuals: bool = False,
        scratch: str | os.PathLike[str] | None = None,
    ) -> None:
        names = list(names)
        try:
            self._words = shlex.split(command)
            self._pattern = None if pattern is None else re.compile(pattern, re.MULTILINE)
        except ValueError as error:
            raise InputError(f"Cannot split the command into arguments: {error}.") from None
        except re.error as error:
            raise InputError(f"The pattern is not a regular expression: {error}.") from None
        if not self._words:
            raise InputError("The command is empty.")
        for word in self._words:
            # Passed on as an argument, it would leave the value to be read from the wrong output.
            if word in _SHELL_WORDS and word in _QUOTED.sub("_", command).split():
                raise InputError(
                    f"The command runs without a shell, so {word} would only be an argument. Put "
                    f"the steps in a script, or quote '{word}' if the program is meant to get it."
                )
        if "dir" in names:
            raise InputError('No variable may be called "dir": {dir} is the scratch folder.')
        for name in names:
            if f"{{{name}}}" not in command:
                raise InputError(f"The command has no {{{name}}}, so that variable does nothing.")
        self._placeholder = re.compile(r"\{(" + "|".join(map(re.escape, [*names, "dir"])) + r")\}")
        if not self._placeholder.search(program := self._words[0]) and not shutil.which(program):
            cause = "is not executable" if Path(program).is_file() else "was not found"
            hint = f" Write ./{program} for a file here." if Path(program).name == program else ""
            raise InputError(f'The program "{program}" {cause}.{hint}')
        self._residuals, self._scratch = residuals, scratch
        self.__name__ = Path(program).name

    def __call__(self, /, **values: object) -> float | list[float]:
        # Files rather than pipes: a child left in the background cannot hold the evaluation open.
        with (
            tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as folder,
            tempfile.TemporaryFile() as stdout,
            tempfile.TemporaryFile() as stderr,
        ):
            remove_at_death(os.path.realpath(folder))
            values["dir"] = folder
            words = [self._placeholder.sub(lambda m: str(values[m[1]]), w) for w in self._words]
            try:
                if status := _run(words, stdout, stderr):
                    how = f"exited with status {status}" if status > 0 else f"got signal {-status}"
                    raise EvaluationError(how)
                return self._read(_tail(stdout, _STDOUT_BYTES))
            except EvaluationError as error:
                said = _tail(stderr, _STDERR_BYTES)
                raise EvaluationError(
                    f"{shlex.join(words)} {error}." + (f" Its stderr:\n{said}" if said else "")
                ) from None

    def fingerprint(self) -> str:
        """Return a checksum of the command, and of the scripts and local program that it names."""
        pattern = self._pattern and self._pattern.pattern
        digest = hashlib.sha256(ascii([self._words, pattern, self._residuals]).encode())
        for index, path in enumerate(map(Path, self._words)):
            # Other files are left out, since a program may write to them.
            if (index == 0 or path.suffix.lower() in _SCRIPTS) and path.is_file():
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    def _read(self, output: str) -> float | list[float]:
        if self._pattern is None:
            text = output.splitlines()[-1].strip() if output else ""
        elif matches := list(self._pattern.finditer(output)):
            text = (matches[-1][min(self._pattern.groups, 1)] or "").strip()
        else:
            raise EvaluationError(f"printed nothing that matches {self._pattern.pattern}")
        words = re.split(r"\s*[,;]\s*|\s+", text.strip("[]() ")) if self._residuals else [text]
        if not all(map(_NUMBER.fullmatch, words)):
            wanted = "numbers" if self._residuals else "a number"
            where = "matched the pattern" if self._pattern else "is its last line"
            raise EvaluationError(
                f'did not give {wanted} alone: "{text:.200}" {where}. Use a pattern (--pattern) '
                "whose first group is the value"
            )
        numbers = [float(word.lower().replace("d", "e")) for word in words]  # Fortran's 1.0D+03
        return numbers if self._residuals else numbers[0]


def _run(words: list[str], stdout: IO[bytes], stderr: IO[bytes]) -> int:
    # A session keeps hold of descendants that lose their parent. It also shuts out Ctrl-C, which
    # only the main thread hears of and can pass on.
    is_main = threading.current_thread() is threading.main_thread()
    try:
        process = subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, start_new_session=is_main
        )
    except OSError as error:
        raise EvaluationError(f"could not start: {error.strerror}") from None
    try:
        remove_at_death(process.pid)
        return process.wait()
    except BaseException:
        kill_tree(process.pid)
        process.wait()
        raise


def _tail(file: IO[bytes], size: int) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - size, 0))
    return file.read().decode(errors="replace").replace("\r\n", "\n").strip()
