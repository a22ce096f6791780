"""Public data sets, each with its protocol, credit and licence. Their files are downloaded on first use."""

from fdframe.plugin import hookimpl
from fdframe_plugins.datasets.clusters import Aggregation, Compound, NewThyroid
from fdframe_plugins.datasets.networks import Network
from fdframe_plugins.datasets.plants import Batadal, Cracker, Petrobras, QuietWindows, Skab, Wells
from fdframe_plugins.datasets.tennessee import Tennessee


@hookimpl
def fdframe_datasets() -> dict[str, type]:
    return {
        "tennessee": Tennessee,
        "skab": Skab,
        "petrobras": Petrobras,
        "wells": Wells,
        "batadal": Batadal,
        "cracker": Cracker,
        "quiet-windows": QuietWindows,
        "network": Network,
        "aggregation": Aggregation,
        "compound": Compound,
        "new-thyroid": NewThyroid,
    }
