"""Give each job its own stream from every random generator that its function can reach.

A copy of a seeded generator, whether it was pickled, forked or imported again, repeats the
original's numbers, so that workers would share their noise. Before each job, each generator is
therefore seeded from its first state and the job's key, whoever carries the job out.
"""

import contextlib
import gc
import hashlib
import importlib.util
import pickle
import random
import sys
import threading
import types
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from typing import Any, NamedTuple

import numpy as np

from thalweg.checksum.source import is_users

_ATOMS = frozenset({str, bytes, int, float, complex, bool, type(None), types.CodeType})


class _Kind(NamedTuple):
    """How to read, restore and seed one kind of generator. A seed has 128 bits."""

    get: Callable[[Any], Any]
    set: Callable[[Any, Any], object]
    seed: Callable[[Any, int], object]


def _seed_bits(bits: Any, seed: int) -> None:
    bits.state = type(bits)(seed).state


def _seed_legacy(legacy: Any, seed: int) -> None:
    if isinstance(legacy._bit_generator, np.random.MT19937):
        legacy.seed(np.frombuffer(seed.to_bytes(16), ">u4"))  # Far quicker than a new MT19937.
    else:
        legacy.set_state(type(legacy._bit_generator)(seed).state)


def _set_sequence(sequence: Any, state: dict[str, Any]) -> None:
    sequence.__init__(**state)  # Its fields are read-only.


def _seed_sequence(sequence: Any, seed: int) -> None:
    """Change only which children it spawns: as a seed, it must keep giving the same numbers."""
    _set_sequence(sequence, sequence.state | {"n_children_spawned": seed % 2**31})


def _kinds() -> dict[type, _Kind]:
    kinds: dict[type, _Kind] = {
        np.random.BitGenerator: _Kind(
            lambda bits: bits.state, lambda bits, state: setattr(bits, "state", state), _seed_bits
        ),
        np.random.RandomState: _Kind(
            lambda legacy: legacy.get_state(legacy=False),
            np.random.RandomState.set_state,
            _seed_legacy,
        ),
        np.random.SeedSequence: _Kind(lambda s: s.state, _set_sequence, _seed_sequence),
        random.Random: _Kind(random.Random.getstate, random.Random.setstate, random.Random.seed),
    }
    if generator := getattr(sys.modules.get("torch"), "Generator", None):
        kinds[generator] = _Kind(
            lambda torch: torch.get_state().numpy(),
            lambda torch, state: torch.set_state(sys.modules["torch"].from_numpy(state)),
            lambda torch, seed: torch.manual_seed(seed % 2**63),
        )
    return kinds


class Stream:
    """One generator, with the state in which it was found."""

    def __init__(self, generator: object, kind: _Kind) -> None:
        self.generator, self._kind = generator, kind
        self._origin = kind.get(generator)
        self._digest = hashlib.sha256(pickle.dumps(self._origin)).digest()

    def seed(self, key: bytes) -> None:
        seed = hashlib.sha256(self._digest + key).digest()[:16]
        self._kind.seed(self.generator, int.from_bytes(seed))

    @contextlib.contextmanager
    def at_origin(self) -> Iterator[None]:
        """Lend the generator as if no job had touched it, and then go on with the job's stream."""
        state = self._kind.get(self.generator)
        self._kind.set(self.generator, self._origin)
        try:
            yield
        finally:
            self._origin = self._kind.get(self.generator)
            self._kind.set(self.generator, state)


def find_streams(roots: Iterable[object]) -> list[Stream]:
    """Return the generators that objects hold, at any depth, but not by way of a module."""
    kinds, streams = _kinds(), []
    classes, seen, waiting = tuple(kinds), set(), list(roots)
    while waiting:
        item = waiting.pop()
        if type(item) in _ATOMS or id(item) in seen or _is_module(item) or _is_library_class(item):
            continue
        seen.add(id(item))
        if issubclass(type(item), classes):
            streams += [Stream(item, kinds[c]) for c in classes if isinstance(item, c)]
        if type(item) is not np.random.RandomState:  # It is seeded with its bit generator.
            waiting += gc.get_referents(item)
    return streams


def _is_module(item: Any) -> bool:
    """Say whether this is a module, the globals of one, or the table of them all."""
    if type(item) is dict and type(name := item.get("__name__")) is str:
        return getattr(sys.modules.get(name), "__dict__", None) is item
    return issubclass(type(item), types.ModuleType) or item is sys.modules


def _is_library_class(item: Any) -> bool:
    if not issubclass(type(item), type):
        return False
    names = getattr(sys.modules.get(item.__module__), "__dict__", {})
    return names.get(item.__name__) is item and not is_users(names.get("__file__"))


class _Modules:
    """The generators of this process's modules, and an import hook for those that a job loads."""

    def __init__(self) -> None:
        self._streams: dict[int, Stream] = {}
        self._searched: set[str] = set()
        self._lock = threading.RLock()
        self._job = threading.local()

    def __contains__(self, stream: Stream) -> bool:
        return id(stream.generator) in self._streams

    @contextlib.contextmanager
    def seeded(self, key: bytes) -> Iterator[None]:
        """Seed them for the job that runs in the block."""
        with self._lock:
            if self not in sys.meta_path:
                sys.meta_path.insert(0, self)
            self._discover()
            for stream in self._streams.values():
                stream.seed(key)
        with self.watching(key):
            yield

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> ModuleSpec | None:
        """Take charge of a user's module that a job imports; leave all else to other finders."""
        if getattr(self._job, "key", None) is None or target is not None:
            return None
        with self.watching(None):
            spec = importlib.util.find_spec(name)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader and is_users(spec.origin):
            spec.loader = _LateLoader(name, spec.origin)
        return spec

    @contextlib.contextmanager
    def importing(self) -> Iterator[None]:
        """Let a module draw the same data in every worker, and then seed its own generators."""
        key = getattr(self._job, "key", None) or b""
        with contextlib.ExitStack() as stack:
            stack.enter_context(self.watching(None))
            for stream in list(self._streams.values()):
                stack.enter_context(stream.at_origin())
            yield
        with self._lock:
            for stream in self._discover():
                stream.seed(key)

    @contextlib.contextmanager
    def watching(self, key: bytes | None) -> Iterator[None]:
        """Take this thread's imports as part of the job with this key; with None, of no job."""
        before, self._job.key = getattr(self._job, "key", None), key
        try:
            yield
        finally:
            self._job.key = before

    def _discover(self) -> list[Stream]:
        """Search the modules that are new since last time, and return what they add."""
        if len(sys.modules) == len(self._searched):
            return []
        modules, roots = sys.modules.copy(), []
        generators = (*_kinds(), np.random.Generator)
        for name in modules.keys() - self._searched:
            names = getattr(modules[name], "__dict__", {}).copy()
            # Deep inside a library lies other people's work, such as another thread's search.
            is_open = is_users(names.get("__file__"))
            roots += [v for v in names.values() if is_open or issubclass(type(v), generators)]
        self._searched = set(modules)
        added = [s for s in find_streams(roots) if id(s.generator) not in self._streams]
        self._streams |= {id(stream.generator): stream for stream in added}
        return added


class _LateLoader(SourceFileLoader):
    def exec_module(self, module: types.ModuleType) -> None:
        with MODULES.importing():
            super().exec_module(module)


MODULES = _Modules()
