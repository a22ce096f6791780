"""Canonical variate analysis. The class is marked with ``provides``, so this set needs no hook."""

from fdframe_plugins.cva.detector import Cva

__all__ = ["Cva"]
