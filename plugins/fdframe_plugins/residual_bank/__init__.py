"""The default detector: sparse residuals for each tag, each averaged over several spans."""

from fdframe.plugin import hookimpl
from fdframe_plugins.residual_bank.detector import ResidualBank
from fdframe_plugins.residual_bank.load_steps import LoadSteps


@hookimpl
def fdframe_detectors() -> dict[str, type]:
    return {"residual_bank": ResidualBank}


@hookimpl
def fdframe_datasets() -> dict[str, type]:
    return {"load-steps": LoadSteps}
