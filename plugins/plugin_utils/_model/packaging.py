"""Private: the library `packaging`. ansible-core depends on it, yet asks that every plugin can be imported without."""

try:
    from packaging.requirements import InvalidRequirement, Requirement
    from packaging.specifiers import InvalidSpecifier, SpecifierSet
    from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
except ImportError:
    InvalidRequirement = Requirement = InvalidSpecifier = SpecifierSet = None  # type: ignore[assignment,misc]
    InvalidWheelFilename = canonicalize_name = parse_wheel_filename = None  # type: ignore[assignment,misc]

__all__ = [
    "InvalidRequirement",
    "InvalidSpecifier",
    "InvalidWheelFilename",
    "Requirement",
    "SpecifierSet",
    "canonicalize_name",
    "parse_wheel_filename",
]
