"""A zip of one JSON document and ``.npy`` arrays. Nothing in it is code, or names code.

An attrs instance is the node ``{"type", "version", "state"}``. Its type is ``plugin.Class`` and is looked up
among the classes of the installed plugins, whose packages the document names. A class whose fields change raises
its ``VERSION`` and gives a static ``upgrade(state, version)`` that returns the present fields.
"""

import inspect
import json
import math
import re
import sys
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import attrs
import numpy as np

from fdframe.errors import ModelFileError
from fdframe.wiring.offers import describe
from fdframe.wiring.registry import Registry

DOCUMENT = "model.json"
MAX_BYTES = 2 << 30
MAX_DOCUMENT_BYTES = 32 << 20
MAX_MEMBERS = 200_000
MAX_DEPTH = 100
MAX_INFLATION = 100
"""Members are written uncompressed, so a file that unpacks to many times its size is not one of ours."""


@attrs.frozen
class Format:
    """One kind of file, which holds a few named values."""

    name: str
    version: int
    keys: tuple[str, ...]
    roots: tuple[type, ...]
    """The core's classes from whose modules the storable ones are found."""
    noun: str
    """What messages call the file, such as "model"."""
    remedy: str
    """What to do about a damaged one, such as "copy it again or refit"."""

    def write(self, values: Mapping[str, Any], registry: Registry, file: IO[bytes]) -> None:
        encoder = _Encoder(storable_types(registry, self.roots))
        nodes = {key: encoder.encode(values[key], f"the {self.noun}") for key in self.keys}
        owners = sorted(encoder.owners & registry.packages.keys())
        packages = {owner: [registry.packages[owner].name, registry.packages[owner].version] for owner in owners}
        head = {"format": self.name, "version": self.version, "packages": packages}
        document, arrays = json.dumps(head | nodes, allow_nan=False).encode(), encoder.arrays
        self._check_size(len(document), len(document) + sum(one.nbytes + 128 for one in arrays.values()), len(arrays))
        with zipfile.ZipFile(
            file, "w"
        ) as archive:  # A bare ZipInfo has a fixed date, so equal values give equal files.
            archive.writestr(zipfile.ZipInfo(DOCUMENT), document)
            for name, array in arrays.items():
                with archive.open(zipfile.ZipInfo(name), "w") as member:
                    np.save(member, array, allow_pickle=False)

    def read(self, file: IO[bytes], registry: Registry) -> dict[str, Any]:
        """Call it within ``opened``, which words what goes wrong."""
        size = file.seek(0, 2)
        self._check_size(0, size, 0)
        with zipfile.ZipFile(file) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            self._check_size(archive.getinfo(DOCUMENT).file_size, unpacked, len(archive.infolist()))
            if unpacked > MAX_INFLATION * size + (16 << 20):
                raise ModelFileError(f"it unpacks to {unpacked:,} bytes, too large for its size; {self.remedy}")
            document = json.loads(archive.read(DOCUMENT))
            if document["format"] != self.name:
                raise ValueError("it is of another format")
            if (version := document["version"]) != self.version:
                raise ModelFileError(
                    f"its format version is {version}, and this fdframe reads {self.version}; upgrade fdframe"
                )
            decoder = _Decoder(archive, storable_types(registry, self.roots), registry, document["packages"])
            return {key: decoder.decode(document[key]) for key in self.keys}

    @contextmanager
    def opened(self, path: Path) -> Iterator[IO[bytes]]:
        """The file to read. Whatever goes wrong within becomes a ModelFileError that names it."""
        try:
            with path.open("rb") as file:
                yield file
        except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
            raise ModelFileError(
                f"cannot open the {self.noun} {path}: {error.strerror}; give a file that fdframe wrote"
            ) from None
        except ModelFileError as error:
            raise ModelFileError(f"cannot load {path}: {error}") from None
        except Exception as error:  # Damaged bytes can make the zip, JSON and array readers raise anything.
            raise ModelFileError(
                f"{path} is not an fdframe {self.noun}, or is cut off or damaged ({str(error)[:240]}); {self.remedy}"
            ) from error

    def _check_size(self, document: int, total: int, members: int) -> None:
        if document > MAX_DOCUMENT_BYTES or total > MAX_BYTES or members > MAX_MEMBERS:
            raise ModelFileError(
                f"the {self.noun} is too large: the limits are {MAX_BYTES >> 30} GB, {MAX_DOCUMENT_BYTES >> 20} MB of "
                f"JSON and {MAX_MEMBERS:,} arrays; fit on fewer tags"
            )


def storable_types(registry: Registry, roots: Sequence[type]) -> dict[str, list[type]]:
    """Each plugin's attrs classes, by ``plugin.Class``. A name that two classes share cannot be stored.

    They are those in the modules of its registered classes, and in any module of its own package or the core
    from which those import an attrs class. So a plugin declares nothing, and may move a class between modules.
    The core's are found in the same way, from ``roots`` too.
    """
    types: dict[str, list[type]] = {}
    known: set[tuple[str, str]] = set()
    for owner, plugin in registry.plugins.items():
        found = [entry.item for entry in registry.entries if entry.owner == owner and entry.kind != "recipe"]
        found += roots if owner == "core" else []
        home = sys.modules.get(plugin.__module__) if inspect.isclass(plugin) else plugin
        homes = ("fdframe.", f"{getattr(home, '__package__', None)}.")
        modules = set()
        for cls in found:  # It grows as it is read.
            if _place(cls) not in known:
                known.add(_place(cls))
                name = f"{'core' if cls.__module__.startswith('fdframe.') else owner}.{cls.__name__}"
                types.setdefault(name, []).append(cls)
            if (module := cls.__module__) in sys.modules and module not in modules:
                modules.add(module)
                found += [
                    other
                    for other in filter(attrs.has, filter(inspect.isclass, vars(sys.modules[module]).values()))
                    if (other.__module__ == module or f"{other.__module__}.".startswith(homes))
                    and _place(other) not in known
                ]
    return types


def _place(cls: type) -> tuple[str, str]:
    """A notebook cell that runs again makes a new class, which is still the same step."""
    return cls.__module__, cls.__qualname__


class _Encoder:
    def __init__(self, types: Mapping[str, list[type]]) -> None:
        self._types = types
        self._names = {_place(cls): name for name, classes in types.items() for cls in classes}
        self.arrays: dict[str, np.ndarray] = {}
        self.owners: set[str] = set()

    def encode(self, value: Any, holder: str) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self.arrays[member := f"{len(self.arrays)}.npy"] = value
            return {"array": member}
        if isinstance(value, tuple | list):
            items = [self.encode(item, holder) for item in value]
            return items if isinstance(value, tuple) else {"list": items}
        if isinstance(value, Mapping):
            return {"pairs": [[self.encode(part, holder) for part in pair] for pair in value.items()]}
        cls = type(value)
        name = self._names.get(_place(cls))
        if name is None:
            raise ModelFileError(
                f"cannot store a {cls.__module__}.{cls.__qualname__}, in {holder}: a fitted step may hold only "
                "arrays, plain values and attrs classes that stand at the top level of its plugin's modules"
            )
        owner = name.rpartition(".")[0]
        if len(self._types[name]) > 1:
            raise ModelFileError(f'the plugin "{owner}" has two classes called {cls.__name__}; rename one')
        self.owners.add(owner)
        fields = (field for field in attrs.fields(cls) if field.init)
        state = {field.alias: self.encode(getattr(value, field.name), f"{name}.{field.name}") for field in fields}
        return {"type": name, "version": getattr(cls, "VERSION", 1), "state": state}


@attrs.define
class _Decoder:
    archive: zipfile.ZipFile
    types: Mapping[str, list[type]]
    registry: Registry
    packages: Mapping[str, list[str]]
    """The name and version of the package that gave each plugin, when the model was saved."""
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
                return cls(**fields) if version == getattr(cls, "VERSION", 1) else _upgraded(cls, name, fields, version)
            case dict():
                raise ValueError("it holds a node of no known form")
        return node

    def _class(self, name: str, version: int) -> Any:
        owner = name.rpartition(".")[0][:80]
        classes = self.types.get(name) or self._moved(name)
        if len(classes) != 1:
            raise ModelFileError(f'it needs {name[:120]}, and the plugin "{owner}" {self._lack(owner)}')
        (cls,) = classes
        known = getattr(cls, "VERSION", 1)
        if version > known:
            raise ModelFileError(
                f'its {name} is of version {version}, newer than {known}; upgrade the plugin "{owner}"'
                + self._install(owner)
            )
        if version < known and not hasattr(cls, "upgrade"):
            raise ModelFileError(
                f'the plugin "{owner}" has no upgrade from version {version} of {name}; refit the model'
            )
        return cls

    def _moved(self, name: str) -> list[type]:
        """A class may move from a notebook to a file to a package. The probe then shows that it is the same."""
        owner, _, bare = name.rpartition(".")
        if owner in self.packages:
            return []
        classes = [cls for key, some in self.types.items() if key.endswith(f".{bare}") for cls in some]
        return [cls for cls in classes if not cls.__module__.startswith(("fdframe.", "fdframe_plugins."))]

    def _lack(self, owner: str) -> str:
        if owner in self.registry.broken:
            return f"did not load ({self.registry.broken[owner]}); mend that first"
        if owner in self.registry.plugins:
            return f"does not offer it; use the version that fitted the model{self._install(owner)}"
        if owner in self.packages:
            return f"is not installed; install it{self._install(owner)}"
        advice = "is not installed; it came from no package, so give its code with --plugin FILE, or plugins=[...]"
        return "; ".join([advice, *self.registry.problems()])

    def _install(self, owner: str) -> str:
        """The file's word for the package may be pasted into a shell, so only a plain name and version pass."""
        wanted = "==".join(self.packages.get(owner, ()))
        return f" (pip install {wanted})" if re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}==[\w.+]{1,60}", wanted) else ""


def _upgraded(cls: Any, name: str, fields: dict[str, Any], version: int) -> Any:
    try:
        return cls(**cls.upgrade(fields, version))
    except Exception as error:
        raise ModelFileError(
            f"the upgrade of {name} from version {version} failed: {describe(error)}; tell the plugin's author"
        ) from error
