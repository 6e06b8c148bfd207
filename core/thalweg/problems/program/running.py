"""Running a program once for each evaluation, in a folder of its own."""

import contextlib
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from thalweg.errors import EvaluationError, InputError
from thalweg.files import make_folder
from thalweg.problems.outcome import Outcome
from thalweg.problems.program.process import printed_lines, running
from thalweg.problems.program.reading import Reader, Report
from thalweg.problems.program.template import Template
from thalweg.processes import remove_at_death

_SCRIPTS = (".py", ".sh", ".jl", ".r", ".m", ".js", ".pl", ".rb", ".lua")
_SHELL_WORDS = ("|", "||", "&&", "<", ">", ">>", "2>", "2>&1")
_QUOTED = re.compile(r""" \\. | '[^']*' | "(?:\\.|[^"\\])*" """, re.VERBOSE)
_OUTPUT_BYTES = 16_000_000
_STDERR_BYTES = 2000
_FILES_LISTED = 10


class Program:
    """Runs a command for each evaluation, without a shell, and reads the value that it gives.

    The command is split into arguments first. Then each `{name}` of a variable is replaced, so a
    value always stays within one argument; `{dir}` is a fresh folder, removed afterwards. However
    this process ends, the program and its descendants end with it, and the folder goes.

    A program may report more than its value, as the other keys of a JSON object with a "value", or
    as the other named groups of `pattern`. The call then returns an `Outcome` with these extras.

    Args:
        command: Such as "sim --rate {rate} --out {dir}/result". With a `template` or an `output`,
            a command that has no `{dir}` runs in that folder.
        names: The variables, which are passed as keywords.
        template: A file, or a folder of them, to copy into `{dir}` with each `{name}` filled in.
        output: The file in `{dir}` to read in place of stdout.
        pattern: A regular expression; the first group of its last match is the value. Without it,
            the output must end with a line that is the value alone, or with a JSON object.
        limits: Constraints on what the program reports, such as "stress <= 250".
        residuals: The value is a vector of numbers, separated by spaces or commas.
        steps: Each line of stdout that holds a value is a step, and the call returns a generator of
            them, so that a program which has fallen behind is ended early.
        objectives: It gives several, for `pareto`: as a last line of numbers, the keys of a JSON
            object or the groups of `pattern`. True, or their names, which makes the rest extras.
        scratch: Where to make the folders; by default, with the system's temporary files.
        keep_failed: Make them here instead, and leave those of evaluations that fail or are
            killed, beside the program's stdout and stderr.
    """

    def __init__(
        self,
        command: str,
        names: Iterable[str],
        *,
        template: str | os.PathLike[str] | None = None,
        output: str | os.PathLike[str] | None = None,
        pattern: str | None = None,
        limits: Iterable[str] = (),
        residuals: bool = False,
        steps: bool = False,
        objectives: bool | Sequence[str] = False,
        scratch: str | os.PathLike[str] | None = None,
        keep_failed: str | os.PathLike[str] | None = None,
    ) -> None:
        self._names = names = list(names)
        if steps and (residuals or output is not None):
            raise InputError(
                "Steps are single values on stdout, so they go with neither residuals nor an "
                "output file."
            )
        self._steps = steps
        if "dir" in names:
            raise InputError('No variable may be called "dir": {dir} is the scratch folder.')
        self._words = _split(command)
        self._placeholder = re.compile(r"\{(" + "|".join(map(re.escape, [*names, "dir"])) + r")\}")
        if steps and objectives:
            raise InputError(
                "Early stopping (steps) is for one objective, and a front has several."
            )
        self._reader = Reader(pattern, residuals, limits, objectives)
        self._output = None if output is None else _within_folder(output)
        self._template = None
        if template is not None:
            self._template = Template(Path(template), [*names, "dir"], self._output)
        self._runs_inside = bool(self._template or self._output) and "{dir}" not in command
        self._check_use(names, command)
        self._check_program()
        self._scratch = scratch
        self._kept = None if keep_failed is None else make_folder(Path(keep_failed)).absolute()
        self.__name__ = Path(self._words[0]).name

    def __call__(self, /, **values: object) -> Report | Iterator[Report]:
        # An array's own text is rounded, and cut short if it is long.
        values = {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in values.items()}
        reports = self._reports(dict.fromkeys(self._names, "") | values)
        return reports if self._steps else [*reports][-1]

    def fingerprint(self) -> str:
        """Return a checksum of the command, its template, and the local code that it names."""
        output = [self._output.as_posix()] if self._output else ["steps"] * self._steps
        digest = hashlib.sha256(ascii([self._words, *self._reader.settings, *output]).encode())
        for path in self._local_code().values():
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        if self._template:
            digest.update(self._template.checksum)
        return digest.hexdigest()

    def _check_use(self, names: list[str], command: str) -> None:
        for name in names:
            if f"{{{name}}}" in command or (self._template and name in self._template.used):
                continue
            nor = ", nor has a text file of the template" if self._template else ""
            raise InputError(f"The command has no {{{name}}}{nor}, so that variable does nothing.")

    def _check_program(self) -> None:
        program = self._words[0]
        has_folder = Path(program).name != program
        is_copied = has_folder and self._is_copied(program)
        if not (self._placeholder.search(program) or is_copied or shutil.which(program)):
            cause = "is not executable" if Path(program).is_file() else "was not found"
            hint = "" if has_folder else f" Write ./{program} for a file here."
            raise InputError(f'The program "{program}" {cause}.{hint}')

    def _is_copied(self, word: str) -> bool:
        """Whether a word of the command names a file that the template puts where it runs."""
        return self._runs_inside and self._template is not None and word in self._template

    def _local_code(self) -> dict[int, Path]:
        """Return the program and the scripts that the command names here, by their places in it."""
        # Other files are left out, since a program may write to them.
        return {
            index: path
            for index, path in enumerate(map(Path, self._words))
            if (index == 0 or path.suffix.lower() in _SCRIPTS)
            and os.path.isfile(path)  # noqa: PTH113  Path.is_file raises for a long argument.
            and not self._is_copied(str(path))
        }

    @contextlib.contextmanager
    def _workplace(self) -> Iterator[tuple[Path, IO[bytes], IO[bytes]]]:
        """Yield an empty folder, and files for stdout and stderr."""
        # Files rather than pipes: a child left in the background cannot hold the evaluation open.
        if self._kept:
            # Made where it may stay: a worker that is killed for its time can move nothing.
            folder = Path(tempfile.mkdtemp(prefix="trial-", dir=self._kept))
            out, err = _logs(folder)
            with out.open("w+b") as stdout, err.open("w+b") as stderr:
                yield folder, stdout, stderr
            return
        with (
            tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as name,
            tempfile.TemporaryFile() as stdout,
            tempfile.TemporaryFile() as stderr,
        ):
            remove_at_death(os.path.realpath(name))
            yield Path(name).absolute(), stdout, stderr

    def _reports(self, values: dict[str, object]) -> Iterator[Report]:
        """Run the program, and yield what it reports. Closing the generator ends the program."""
        found = None
        with contextlib.suppress(GeneratorExit), self._workplace() as (folder, stdout, stderr):
            values["dir"] = folder
            words = [self._placeholder.sub(lambda m: str(values[m[1]]), w) for w in self._words]
            try:
                if self._template:
                    self._template.copy(folder, values)
                with self._running(words, folder, stdout, stderr) as process:
                    for line in printed_lines(process, stdout) if self._steps else ():
                        if self._reader.is_step(line):
                            yield (found := self._reader.read(line, False))
                if found is None:
                    text = self._output_text(folder, stdout)
                    yield (found := self._reader.read(text, bool(self._output)))
            except EvaluationError as error:
                message = f"{shlex.join(words)} {error}."
                if self._kept:
                    message += f" Its folder is kept as {folder} for a look."
                if said := _tail(stderr, _STDERR_BYTES):
                    message += f" Its stderr:\n{said}"
                raise EvaluationError(message) from None
        value: Any = found.value if isinstance(found, Outcome) else found
        numbers = [*value.values()] if isinstance(value, dict) else value
        if self._kept and np.isfinite(numbers).all():
            shutil.rmtree(folder, ignore_errors=True)
            for log in _logs(folder):
                log.unlink(missing_ok=True)

    def _running(
        self, words: list[str], folder: Path, out: IO[bytes], err: IO[bytes]
    ) -> contextlib.AbstractContextManager[subprocess.Popen[bytes]]:
        if self._runs_inside:
            local = self._local_code()
            words = [str(local[i].absolute()) if i in local else w for i, w in enumerate(words)]
        # Python would keep its steps to itself until it ends, since stdout is no terminal.
        env = os.environ | {"PYTHONUNBUFFERED": "1"} if self._steps else None
        return running(words, folder if self._runs_inside else None, env, out, err)

    def _output_text(self, folder: Path, stdout: IO[bytes]) -> str:
        if self._output is None:
            return _tail(stdout, _OUTPUT_BYTES)
        try:
            with (folder / self._output).open("rb") as file:
                return _tail(file, _OUTPUT_BYTES)
        except OSError as error:
            held = ", ".join(sorted(path.name for path in folder.glob("*"))[:_FILES_LISTED])
            hint = "" if self._runs_inside else ". A command with no {dir} would run in that folder"
            raise EvaluationError(
                f"left no {self._output} to read ({error.strerror}). Its folder holds "
                f"{held or 'nothing'}{hint}"
            ) from None


def _split(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"Cannot split the command into arguments: {error}.") from None
    if not words:
        raise InputError("The command is empty.")
    for word in words:
        # Passed on as an argument, it would leave the value to be read from the wrong output.
        if word in _SHELL_WORDS and word in _QUOTED.sub("_", command).split():
            raise InputError(
                f"The command runs without a shell, so {word} would only be an argument. Put "
                f"the steps in a script, or quote '{word}' if the program is meant to get it."
            )
    return words


def _within_folder(output: str | os.PathLike[str]) -> Path:
    path = Path(os.fspath(output).removeprefix("{dir}/"))
    if path.anchor or ".." in path.parts or not path.parts:
        # Evaluations that shared a file would read each other's results.
        raise InputError(f'The output "{output}" must be a file in {{dir}}, such as results.txt.')
    return path


def _logs(folder: Path) -> tuple[Path, Path]:
    return folder.with_suffix(".stdout"), folder.with_suffix(".stderr")


def _tail(file: IO[bytes], size: int) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - size, 0))
    return file.read().decode("utf-8-sig", "replace").replace("\r\n", "\n").strip()
