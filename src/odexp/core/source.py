"""Find the source code that a module's results depend on, and digest it without its comments and docstrings."""

import hashlib
import inspect
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

_PACKAGE = Path(__file__).parents[1]

# Patterns take a twentieth of the time of `ast` or `tokenize`, and `ast` fails among threads on Python 3.11.
_STRING_OR_COMMENT = re.compile(
    r"""(\#[^\n]*
    | "(?: ""[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*"{3} | [^"\\\n]*(?:\\.[^"\\\n]*)*" )
    | '(?: ''[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*'{3} | [^'\\\n]*(?:\\.[^'\\\n]*)*' ))""",
    re.DOTALL | re.VERBOSE,
)
_IMPORT = re.compile(r"[\n:;][ \t]*(?:from\s+(\.*)([\w.]*)\s+)?import\b[ \t]*(\([^)]*\)|(?:\\\n|[^\n;])*)")
_LIBRARY = re.compile(
    r"(numpy|scipy|numba|pillow|scikit_learn|scikit_image|opencv|onnxruntime)\w*-(\d[^-]*).*\.(?:dist|egg)-info", re.I
)

# For each of the user's modules that Python has loaded: its spec, which a reload replaces, and its digest then.
_loaded: dict[str, tuple[object, str]] = {}


def code_fingerprint(module: str) -> str:
    """Return a digest of a module, of the code that it imports from odexp or the user, and of the libraries' versions.

    Comments, docstrings and blank lines don't count. A module of the user's that was edited after Python loaded it
    gives a digest of its own until it is reloaded, so what the old code computes is never taken for the new code's.
    """
    if module.partition(".")[0] == "odexp":
        return _own_fingerprint(module)
    loaded = sys.modules.get(module) or import_module(module)
    file = getattr(loaded, "__file__", None)
    if file is None or not Path(file).is_file():
        return _digest(module, *_definitions(loaded, module), *_library_versions())
    digests, seen, queue = set(), set(), [(module, Path(file))]
    while queue:
        name, path = queue.pop()
        if path in seen:
            continue
        seen.add(path)
        if path.is_relative_to(_PACKAGE):
            digests.add(_own_fingerprint(name))
            continue
        digest, imports = _read(path.read_bytes())
        digests.add(_digest(_digest_when_loaded(name, digest), digest))
        for imported in _absolute_names(imports, name, path):
            queue += _source_files(imported, own_package=module.partition(".")[0])
    return _digest(*sorted(digests), *_library_versions())


@cache
def _own_fingerprint(module: str) -> str:
    """Digest a module of odexp. Its files are read once, because they don't change under a running program."""
    digests: dict[str, str] = {}
    queue = [module]
    while queue:
        name = queue.pop()
        if name not in digests:
            digests[name], imported = _read_own_module(name)
            queue += imported
    return _digest(*sorted(set(digests.values())), *_library_versions())


@cache
def _read_own_module(name: str) -> tuple[str, list[str]]:
    path = _module_file(str(_PACKAGE), name.split(".")[1:])
    # The package's __init__ holds the version, and a release alone changes no result.
    if path is None or name == "odexp":
        return "", []
    digest, imports = _read(path.read_bytes())
    return digest, [found for found in _absolute_names(imports, name, path) if found.startswith("odexp.")]


def _digest_when_loaded(name: str, current: str) -> str:
    spec = getattr(sys.modules.get(name), "__spec__", None)
    if spec is None:
        return current
    if name not in _loaded or _loaded[name][0] is not spec:
        _loaded[name] = spec, current
    return _loaded[name][1]


@lru_cache(maxsize=1024)
def _read(source: bytes) -> tuple[str, list[tuple[int, str]]]:
    """Return the digest of a module's code, and the relative level and name of everything that it may import."""
    code, strings = split_code(source.decode("utf-8-sig", "backslashreplace").replace("\r\n", "\n"))
    imports = []
    for dots, module, names in _IMPORT.findall(f"\n{code}"):
        imports.append((len(dots), module))
        for name in re.findall(r"[\w.]+", names):
            imports.append((len(dots), f"{module}.{name}".strip(".")))
    return _digest(code, *strings), imports


def split_code(source: str) -> tuple[str, list[str]]:
    """Return source code without its comments, docstrings and blank lines, and apart from it the other strings.

    >>> split_code('def greet():  # short\\n    "Say hello."\\n\\n    return "#1"')
    ('def greet():\\n    return $', ['"#1"'])
    """
    pieces = _STRING_OR_COMMENT.split(f"\n{source}\n")
    code, strings, depth = [], [], 0
    for index in range(1, len(pieces), 2):
        before, text, after = pieces[index - 1 : index + 2]
        depth += sum(map(before.count, "([{")) - sum(map(before.count, ")]}"))
        above, newline, line = before.rpartition("\n")
        starts_statement = depth == 0 and newline and line.strip() in ("", "r") and not above.endswith("\\")
        ends_line = after.lstrip(" \t").startswith("\n") or (not after.strip() and pieces[index + 2].startswith("#"))
        if text.startswith("#"):
            code.append(before)
        elif starts_statement and ends_line:
            code.append(above)
        elif "f" in before[-2:].lower() and text.replace("{{", "").count("{") > text.count("}"):
            return source, []  # This f-string has its own quotes inside, so the pattern can't tell where it ends.
        else:
            code.append(f"{before}$")
            strings.append(text)
    lines = "".join([*code, pieces[-1]]).split("\n")
    return "\n".join(line.rstrip() for line in lines if line.strip()), strings


def _absolute_names(imports: list[tuple[int, str]], module: str, path: Path) -> Iterator[str]:
    """Yield the full name of each import. A name such as `odexp.Segmenter` gives the module that defines it."""
    homes = sys.modules["odexp"]._HOMES
    parts = module.split(".")
    if path.name == "__init__.py":
        parts.append("__init__")
    for level, name in imports:
        if level:
            name = ".".join([*parts[:-level], name]).strip(".")
        if name.startswith("odexp."):
            name = homes.get(name.removeprefix("odexp."), name)
        if name:
            yield name


def _source_files(name: str, own_package: str) -> Iterator[tuple[str, Path]]:
    """Yield the name and file of a module and of the packages above it, unless it belongs to an installed library."""
    top, *rest = name.split(".")
    spec = None
    with suppress(ValueError, ImportError):
        spec = find_spec(top)
    if spec is None:
        return
    folders = list(spec.submodule_search_locations or [])
    for location in folders or [spec.origin or ""]:
        is_installed = {"site-packages", "dist-packages"} & set(Path(location).parts)
        if top not in (own_package, "odexp") and (is_installed or _is_standard(top, location)):
            continue
        if not folders and Path(location).is_file():
            yield top, Path(location)
        for depth in range(len(rest) + 1):
            if path := _module_file(location, rest[:depth]):
                yield ".".join([top, *rest[:depth]]), path


def _is_standard(name: str, location: str) -> bool:
    return name in sys.stdlib_module_names and (location.startswith(sys.base_prefix) or not Path(location).exists())


def _module_file(package: str, parts: list[str]) -> Path | None:
    target = os.sep.join([package, *parts])  # noqa: PTH118 (Most names are no modules, and Path is slow.)
    for file in (f"{target}/__init__.py", f"{target}.py"):
        if os.path.isfile(file):  # noqa: PTH113
            return Path(file)
    return None


def _definitions(owner: ModuleType | type, module: str) -> Iterator[str]:
    """Describe the functions and classes that were typed at a prompt or in a notebook, where there is no file."""
    for name, value in sorted(vars(owner).items()):
        if isinstance(value, property):
            value = value.fget
        if name.startswith("__") and not inspect.isfunction(value):
            continue
        if callable(value) and getattr(value, "__module__", None) == module:
            if isinstance(value, type) and value.__name__ == name:
                yield from _definitions(value, module)
            elif inspect.isfunction(function := inspect.unwrap(value)):
                yield f"{name} {_instructions(function.__code__)}"


def _instructions(value: Any) -> str:
    if isinstance(value, CodeType):
        return repr((value.co_code, value.co_names, list(map(_instructions, value.co_consts))))
    return repr(value)


@cache
def _library_versions() -> list[str]:
    """List the numerical libraries' versions, under whatever name they are installed, as in `onnxruntime-gpu`.

    The names of their records are enough, and `importlib.metadata` would add 50 ms to every start.
    """
    versions: dict[str, str] = {}
    for folder in sys.path:
        with suppress(OSError):
            for found in filter(None, map(_LIBRARY.fullmatch, sorted(os.listdir(folder)))):  # noqa: PTH208
                versions.setdefault(found[1].lower(), found[2])
    return sorted(f"{name} {version}" for name, version in versions.items())


def _digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="backslashreplace")).hexdigest()[:32]
