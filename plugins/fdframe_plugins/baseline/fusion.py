"""The plainest fusion."""

from collections.abc import Mapping

import attrs

from fdframe.plugin import Context, Score


@attrs.frozen
class Max:
    """The part that is furthest over its own limit counts."""

    def fuse(self, parts: Mapping[str, Score], context: Context, /) -> Score:
        return Score.worst(parts)
