"""What the code that has just touched a stand-in is doing with it."""

import dis
import functools
import sys
from types import CodeType, FrameType

Site = tuple[CodeType, int]
"""One instruction of one function."""

# Their code is neither copied nor searched for a memory. The last few show progress, or log.
_LIBRARIES = {
    *sys.stdlib_module_names,
    *("chaoskit", "numpy", "scipy", "numba", "pandas", "xarray", "sympy", "mpmath"),
    *("matplotlib", "tqdm", "rich", "loguru", "structlog", "IPython", "ipykernel", "ipywidgets"),
}


def package_of(module: str | None) -> str:
    """The top-level package of the module with this name."""
    return str(module).split(".")[0]


def is_users(module: str | None) -> bool:
    """Whether a module is the user's, and so may hold part of a model, and is not a library's."""
    return package_of(module) not in _LIBRARIES


def is_in_users_code(frame: FrameType) -> bool:
    """Whether a frame runs the user's code, and not a library's."""
    return is_users(frame.f_globals.get("__name__"))


def calling_site() -> Site:
    """The innermost instruction that is running outside chaoskit."""
    frame = sys._getframe()
    while frame.f_back and package_of(frame.f_globals.get("__name__")) == "chaoskit":
        frame = frame.f_back
    return frame.f_code, frame.f_lasti


@functools.lru_cache(maxsize=256)
def _instructions_from(site: Site) -> list[dis.Instruction]:
    code, offset = site
    instructions = list(dis.get_instructions(code))
    begun = sum(instruction.offset <= offset for instruction in instructions)
    # Python 3.11 may make a call in the PRECALL before it.
    return [
        instruction for instruction in instructions[begun - 1 :] if instruction.opname != "PRECALL"
    ]


def instruction_at(site: Site) -> dis.Instruction:
    """The bytecode instruction at `site`."""
    return _instructions_from(site)[0]


def is_storing(site: Site) -> bool:
    """Whether `site` is `table[key] = value`, or a call whose result is dropped, as `seen.add`."""
    names = [instruction.opname for instruction in _instructions_from(site)[:2]]
    return names[0] in ("STORE_SUBSCR", "STORE_SLICE") or names == ["CALL", "POP_TOP"]


def is_formatting(site: Site) -> bool:
    """Whether `site` is `text % values`. No other % makes a plain number of a stand-in."""
    return instruction_at(site).argrepr == "%"


def names_in(code: CodeType) -> set[str]:
    """The globals, attributes and modules that `code` names, in its inner functions too."""
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= names_in(constant)
        elif isinstance(constant, str):  # which getattr or import_module may be given
            names.add(constant)
    return names
