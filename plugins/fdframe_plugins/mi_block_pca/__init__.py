"""Blocks of tags by mutual information, Bayesian fusion and LARS isolation (He, Ren and Si)."""

from fdframe.plugin import hookimpl
from fdframe_plugins.mi_block_pca.bayes import Bayes
from fdframe_plugins.mi_block_pca.blocks import MiBlocks
from fdframe_plugins.mi_block_pca.lars import Lars
from fdframe_plugins.mi_block_pca.simulated import GroupedVariables, Reheater
from fdframe_plugins.mi_block_pca.spectral import Spectral


@hookimpl
def fdframe_features() -> dict[str, type]:
    return {"mi_blocks": MiBlocks}


@hookimpl
def fdframe_fusions() -> dict[str, type]:
    return {"bayes": Bayes}


@hookimpl
def fdframe_isolators() -> dict[str, type]:
    return {"lars": Lars}


@hookimpl
def fdframe_clusterers() -> dict[str, type]:
    return {"spectral": Spectral}


@hookimpl
def fdframe_datasets() -> dict[str, type]:
    return {"grouped-variables": GroupedVariables, "reheater": Reheater}
