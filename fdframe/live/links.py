"""From a URL, the map file and the environment to a source and its link."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import attrs

from fdframe.contract.feeds import Link
from fdframe.errors import RecipeError, suggest
from fdframe.wiring import documents
from fdframe.wiring.registry import Registry
from fdframe.wiring.settings import build, setting


@attrs.frozen
class Map:
    """The YAML file that goes with a source."""

    tags: Mapping[str, str] = attrs.field(factory=dict, metadata={"doc": "The tag for each topic, node or column."})
    source: Any = setting(None, "The source's settings.")
    publish: Any = setting(None, "The settings for publishing events.")

    @classmethod
    def read(cls, path: Path | None, columns: Sequence[str], registry: Registry) -> Map:
        if path is None:
            return cls()
        try:
            with path.open("rb") as file:
                document = documents.parse(file.read(documents.MAX_BYTES + 1), str(path))
        except OSError as error:
            raise RecipeError(f"cannot open the map {path}: {error.strerror}; give a YAML file") from None
        if not isinstance(document, dict):
            raise RecipeError(f"{path} is no map; write tags: and below it a line like  plant/FI1: flow")
        found: Map = build(document, cls, path.name, registry)
        known, seen = set(columns), dict[str, str]()
        for address, tag in found.tags.items():
            if tag not in known:
                raise RecipeError(f'{path}: the model has no tag "{tag}"; {suggest(tag, columns)}')
            if seen.setdefault(tag, address) != address:
                raise RecipeError(f'{path}: both "{seen[tag]}" and "{address}" give the tag "{tag}"; keep one')
        return found


@attrs.frozen
class End:
    """A source, or a place to publish to."""

    plugin: Any
    link: Link

    @classmethod
    def of(cls, link: Link, settings: Any, role: str, registry: Registry) -> End:
        name = link.parts.scheme.replace(".", "-")
        plugin = build({} if settings is None else settings, registry.find("source", name), role, registry)
        if role == "publish" and not hasattr(plugin, "publish"):
            raise RecipeError(f"events cannot be published to {link.parts.scheme}; give a URL like mqtt://host/topic")
        if role == "publish" and {"#", "+"} & set(link.parts.path):
            raise RecipeError("events go to one topic; give it without + or #")
        if hasattr(plugin, "prepare"):
            plugin.prepare(link)
        return cls(plugin, link)


def ends(source: str, publish: str | None, tag_map: Map, registry: Registry) -> tuple[End, End | None]:
    """The source's user, password and settings serve for publishing only if that goes to the same place."""
    link = attrs.evolve(_link(source, "FDFRAME"), tags=tag_map.tags)
    origin = End.of(link, tag_map.source, "source", registry)
    if publish is None:
        return origin, None
    out, settings = _link(publish, "FDFRAME_PUBLISH"), tag_map.publish
    if out.parts[:2] == link.parts[:2]:
        out = attrs.evolve(out, user=link.user, password=link.password) if out.user is None else out
        settings = tag_map.source if settings is None else settings
    return origin, End.of(out, settings, "publish", registry)


def _link(url: str, prefix: str) -> Link:
    if url == "-":
        return Link("stdin:")
    if "://" not in url or url.startswith("file:"):
        return Link(url if url.startswith("file:") else f"file://{quote(url)}")
    # A password may hold / or #, so the URL's own idea of where the host ends is not enough.
    if "@" in url or "?" in url:
        raise RecipeError(
            f"a URL is seen by all who list processes, so it may hold no user, password or query; set {prefix}_USER "
            f"and {prefix}_PASSWORD or {prefix}_PASSWORD_FILE, and write an @ in a topic as %40"
        )
    link = Link(url, _secret(f"{prefix}_USER"), _secret(f"{prefix}_PASSWORD"))
    try:
        _ = link.parts.port
    except ValueError:
        raise RecipeError("the URL's host or port is wrong; write it like mqtt://host:1883/topic") from None
    if link.password is not None and link.user is None:
        raise RecipeError(f"there is a password but no user; set {prefix}_USER too")
    return link


def _secret(name: str) -> str | None:
    if not (file := os.environ.get(f"{name}_FILE")):
        return os.environ.get(name) or None
    try:
        return Path(file).read_text("utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError):
        raise RecipeError(f"cannot read the file that {name}_FILE names; give a readable text file") from None
