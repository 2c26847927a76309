"""A store may come from anyone, so nothing in it may name a file, an address or an output.

`Store.record` and `check_is_result` are the two ways in, and both check here. All code behind them
can pass settings on as options, and use an array's name as a folder's.
"""

import re
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from chaoskit.errors import InputError
from chaoskit.kinds import KINDS
from chaoskit.numerals import numbers_in
from chaoskit.options.declaration import Option, options_of
from chaoskit.options.shared import RunOptions

_KEYWORD = re.compile(r"[a-z][a-z0-9_]*")
_DIGEST = re.compile(r"sha256:[0-9a-f]+")
_SYSTEM_NAME = re.compile(r"[a-z][a-z0-9-]*(:[0-9]+)?")
_NEVER_SETTINGS = {*RunOptions.__annotations__, "plot", "json"}


def check_run(attributes: Mapping[str, Any], source: str) -> None:
    """Raises unless the kind and the settings in `attributes` are only data."""
    kind, settings = attributes.get("kind"), attributes.get("settings")
    if not isinstance(kind, str) or kind not in KINDS or not KINDS[kind].plan:
        raise InputError(
            f"{source} is of the kind {kind!r:.60}, which this chaoskit does not know. A later "
            "version may have made it."
        )
    if not isinstance(settings, Mapping):
        raise _refusal(source, "its settings are no table")
    options = options_of(KINDS[kind].options)
    for name, value in settings.items():
        if not _is_data(name, value, options.get(name)):
            raise _refusal(source, f"its setting {name!r:.60} is {value!r:.60}")


def check_arrays(layouts: Any, documents: Any, source: str) -> None:
    """Raises unless the arrays that a store calls its own are plain ones, and lie inside it."""
    if not isinstance(layouts, dict) or not isinstance(documents, dict):
        raise _refusal(source, "its list of arrays is no table")
    for name in [*layouts, *documents]:
        if not _is_folder_name(name):
            raise _refusal(source, f"it has an array called {name!r:.60}")
    for name, document in documents.items():
        if not is_plain_member(name, document):
            raise _refusal(source, f"its array {name!r:.60} is not in zarr's format 3")


def is_plain_member(name: str, document: Any) -> bool:
    """Whether an array or a group is safe to open. In format 2, a chunk can be a pickle."""
    is_inside = all(map(_is_folder_name, name.split("/")))
    return is_inside and isinstance(document, dict) and document.get("zarr_format") == 3


def _is_folder_name(name: str) -> bool:
    """On any system: Windows has drives and backslashes, and drops dots and spaces at the end."""
    return PureWindowsPath(name).name == name and bool(name.strip(". ")) and "\0" not in name


def _is_data(name: str, value: Any, option: Option | None) -> bool:
    if name in _NEVER_SETTINGS or not _KEYWORD.fullmatch(str(name)):
        return False
    if option is None or value is None:  # another version may have other options
        return True
    if name == "system":
        return isinstance(value, Mapping) or _is_system_name(value)
    if name == "target":  # it may be given as a store
        return _is_digest(value) or _are_points(value)
    if option.names_a_place:
        return option.stored and _is_digest(value)
    return True


def _is_digest(value: Any) -> bool:
    return isinstance(value, str) and bool(_DIGEST.fullmatch(value))


def _is_system_name(value: Any) -> bool:
    """A later version's built-in system passes, unless its name would be taken for a folder's."""
    if not isinstance(value, str) or not _SYSTEM_NAME.fullmatch(value) or len(value) > 60:
        return False
    if not Path(value).exists():
        return True
    from chaoskit.systems import BUILT_IN

    return value in BUILT_IN


def _are_points(value: Any) -> bool:
    try:
        return isinstance(value, list) and all(numbers_in(point, "target") for point in value)
    except InputError:
        return False


def _refusal(source: str, finding: str) -> InputError:
    return InputError(
        f"{source} is not as chaoskit wrote it: {finding}. A result may name no file, address or "
        "output, so this one is not read."
    )
