"""Turn a user's function, with all that it refers to, into bytes for another process."""

import functools
import io
import operator
import sys
from collections.abc import Callable
from typing import Any

import cloudpickle

_CachedFunction: Any = type(functools.cache(print))


def dumps(work: object) -> bytes:
    """Pickle as cloudpickle does, and also what `functools` has wrapped in a cache."""
    with io.BytesIO() as file:
        _Pickler(file).dump(work)
        return file.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, item: Any) -> Any:
        if type(item) is _CachedFunction and not _is_importable(item):
            # It would go by its name alone, which means nothing in the other process.
            return _cached, (item.__wrapped__, item.cache_parameters()), vars(item)
        if type(item) is functools.cached_property:
            # Before Python 3.12 it holds a lock.
            return functools.cached_property, (item.func,), {"attrname": item.attrname}
        return super().reducer_override(item)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(function)


def _is_importable(function: Any) -> bool:
    if function.__module__ in ("__main__", *cloudpickle.list_registry_pickle_by_value()):
        return False
    try:
        found = operator.attrgetter(function.__qualname__)(sys.modules[function.__module__])
    except (AttributeError, KeyError):
        return False
    return found is function
