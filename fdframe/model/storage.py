"""Model files: a zip of one JSON document and ``.npy`` arrays. Nothing in it is code, or names code.

An attrs instance is the node ``{"type", "version", "state"}``. Its type is ``plugin.Class`` and is looked up
among the classes of the installed plugins. A class whose fields change raises its ``VERSION`` and gives a
static ``upgrade(state, version)`` that returns the present fields.
"""

import inspect
import json
import math
import sys
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import attrs
import numpy as np

from fdframe.errors import FdframeError, ModelFileError, PluginError
from fdframe.model.probe import Probe
from fdframe.model.trained import Trained
from fdframe.wiring.registry import Registry

FORMAT, VERSION = "fdframe-model", 1
DOCUMENT = "model.json"
MAX_BYTES = 2 << 30
MAX_DOCUMENT_BYTES = 32 << 20
MAX_MEMBERS = 200_000
MAX_DEPTH = 100
MAX_INFLATION = 100
"""Members are written uncompressed, so a file that unpacks to many times its size is not one of ours."""


def save(trained: Trained, registry: Registry, file: IO[bytes]) -> None:
    arrays: dict[str, np.ndarray] = {}
    names = {cls: name for name, cls in storable_types(registry).items()}
    nodes = {"model": _encode(trained, names, arrays), "probe": _encode(Probe.of(trained), names, arrays)}
    document = json.dumps({"format": FORMAT, "version": VERSION, **nodes}, allow_nan=False).encode()
    _check_size(len(document), len(document) + sum(array.nbytes + 128 for array in arrays.values()), len(arrays))
    with zipfile.ZipFile(file, "w") as archive:  # A bare ZipInfo has a fixed date, so equal models give equal files.
        archive.writestr(zipfile.ZipInfo(DOCUMENT), document)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w") as member:
                np.save(member, array, allow_pickle=False)


def load(path: Path, registry: Registry) -> Trained:
    try:
        with path.open("rb") as file:
            return _read(file, path.stat().st_size, registry)
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise ModelFileError(
            f"cannot open the model {path}: {error.strerror}; give a file that fdframe fit wrote"
        ) from None
    except ModelFileError as error:
        raise ModelFileError(f"cannot load {path}: {error}") from None
    except (
        zipfile.BadZipFile, zlib.error, OSError, EOFError, ValueError, TypeError, LookupError, AttributeError,
        ArithmeticError, RuntimeError, MemoryError, FdframeError,
    ) as error:  # fmt: skip
        raise ModelFileError(
            f"{path} is not an fdframe model, or is cut off or damaged ({str(error)[:120]}); copy it again or refit"
        ) from error


def _read(file: IO[bytes], size: int, registry: Registry) -> Trained:
    _check_size(0, size, 0)
    with zipfile.ZipFile(file) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        _check_size(archive.getinfo(DOCUMENT).file_size, unpacked, len(archive.infolist()))
        if unpacked > MAX_INFLATION * size + (16 << 20):
            raise ModelFileError(f"it unpacks to {unpacked:,} bytes, too large for its size; refit the model")
        document = json.loads(archive.read(DOCUMENT))
        if document["format"] != FORMAT:
            raise ValueError("it is of another format")
        if document["version"] != VERSION:
            raise ModelFileError(
                f"its format version is {document['version']}, and this fdframe reads {VERSION}; upgrade fdframe"
            )
        decoder = _Decoder(archive, storable_types(registry), registry)
        trained, probe = decoder.decode(document["model"]), decoder.decode(document["probe"])
    if not isinstance(trained, Trained):
        raise TypeError("it holds no model")
    if not probe.holds_for(trained):
        raise ModelFileError(
            "it no longer gives the scores saved with it: the file or a plugin has changed; refit the model"
        )
    return trained


def _check_size(document: int, total: int, members: int) -> None:
    if document > MAX_DOCUMENT_BYTES or total > MAX_BYTES or members > MAX_MEMBERS:
        raise ModelFileError(
            f"the model is too large: the limits are {MAX_BYTES >> 30} GB, {MAX_DOCUMENT_BYTES >> 20} MB of JSON "
            f"and {MAX_MEMBERS:,} arrays; fit on fewer tags"
        )


def storable_types(registry: Registry) -> dict[str, type]:
    """Each plugin's attrs classes, by ``plugin.Class``.

    They are those in the modules of its registered classes, and in any module of its own package or the core
    from which those import an attrs class. So a plugin declares nothing, and may move a class between modules.
    """
    types: dict[str, type] = {}
    for owner, plugin in registry.plugins.items():
        homes = ("fdframe.", f"{getattr(plugin, '__package__', None)}.")
        found = [entry.item for entry in registry.entries if entry.owner == owner and entry.kind != "recipe"]
        found += [Trained, Probe] if owner == "core" else []
        classes, modules, known = set(found), set(), set(types.values())
        while found:
            module = found.pop().__module__
            if module in modules or module not in sys.modules:
                continue
            modules.add(module)
            for cls in filter(attrs.has, filter(inspect.isclass, vars(sys.modules[module]).values())):
                if (cls.__module__ == module or f"{cls.__module__}.".startswith(homes)) and cls not in known:
                    classes.add(cls)
                    found.append(cls)
        for cls in classes:
            name = f"{'core' if cls.__module__.startswith('fdframe.') else owner}.{cls.__name__}"
            if types.setdefault(name, cls) is not cls:
                raise PluginError(f'the plugin "{owner}" has two classes called {cls.__name__}; rename one')
    return types


def _encode(value: Any, names: Mapping[type, str], arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays[name := f"{len(arrays)}.npy"] = value
        return {"array": name}
    if isinstance(value, tuple | list):
        items = [_encode(item, names, arrays) for item in value]
        return items if isinstance(value, tuple) else {"list": items}
    if isinstance(value, Mapping):
        return {"pairs": [[_encode(part, names, arrays) for part in pair] for pair in value.items()]}
    cls = type(value)
    if cls not in names:
        raise ModelFileError(
            f"cannot store a {cls.__module__}.{cls.__qualname__}: a fitted step may hold only arrays, plain values "
            "and attrs classes that stand at the top level of its plugin's modules"
        )
    state = {
        field.alias: _encode(getattr(value, field.name), names, arrays) for field in attrs.fields(cls) if field.init
    }
    return {"type": names[cls], "version": getattr(cls, "VERSION", 1), "state": state}


@attrs.define
class _Decoder:
    archive: zipfile.ZipFile
    types: Mapping[str, type]
    registry: Registry
    arrays: dict[str, np.ndarray] = attrs.Factory(dict)

    def decode(self, node: Any, depth: int = 0) -> Any:
        if depth > MAX_DEPTH:
            raise ModelFileError(f"it is nested over {MAX_DEPTH} levels deep, which no fit gives; refit the model")
        match node:
            case list():
                return tuple(self.decode(item, depth + 1) for item in node)
            case {"list": list(items)}:
                return list(self.decode(items, depth))
            case {"pairs": list(pairs)}:
                return dict(self.decode(pairs, depth))
            case {"float": str(text)}:
                return float(text)
            case {"array": str(name)}:
                if name not in self.arrays:
                    with self.archive.open(name) as member:
                        self.arrays[name] = np.lib.format.read_array(member, allow_pickle=False)
                return self.arrays[name]
            case {"type": str(name), "version": int(version), "state": dict(state)}:
                cls = self._class(name, version)
                fields = {key: self.decode(item, depth + 1) for key, item in state.items()}
                return cls(**(fields if version == getattr(cls, "VERSION", 1) else cls.upgrade(fields, version)))
            case dict():
                raise ValueError("it holds a node of no known form")
        return node

    def _class(self, name: str, version: int) -> Any:
        owner = name.rpartition(".")[0][:80]
        if name not in self.types:
            why = (
                f"did not load ({self.registry.broken[owner]})"
                if owner in self.registry.broken
                else "does not offer it"
            )
            why = why if owner in {**self.registry.plugins, **self.registry.broken} else "is not installed"
            raise ModelFileError(
                f'it needs {name[:120]}, and the plugin "{owner}" {why}; install the plugin that fitted it'
            )
        cls = self.types[name]
        known = getattr(cls, "VERSION", 1)
        if version > known:
            raise ModelFileError(
                f'its {name} is of version {version}, newer than {known}; upgrade the plugin "{owner}"'
            )
        if version < known and not hasattr(cls, "upgrade"):
            raise ModelFileError(
                f'the plugin "{owner}" has no upgrade from version {version} of {name}; refit the model'
            )
        return cls
