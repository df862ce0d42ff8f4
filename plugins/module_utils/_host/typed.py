"""Private: TypedDict for Python 3.6. mypy sees the real one, and at run time a shape only builds plain dicts."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import TypedDict
else:

    class TypedDict:
        def __init_subclass__(cls, total=True):
            pass

        def __new__(cls, *items, **fields):
            # TypedDict("Name", {...}) declares a shape with a key that is a keyword.
            return type(items[0], (cls,), {}) if cls is TypedDict else dict(*items, **fields)


__all__ = ["TypedDict"]
