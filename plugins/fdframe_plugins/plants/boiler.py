"""The demo's plant. It is simulated, and its numbers are plausible rather than those of any real unit."""

import attrs
import numpy as np
import pandas as pd

from fdframe.plugin import Case, Floats, KnownFault

DAY = 288
"""Rows, at one every five minutes."""
TRAINING, TEST = 21 * DAY, 7 * DAY

SENSORS = {
    "steam_flow": ("t/h", 0.5),
    "feedwater_flow": ("t/h", 0.7),
    "fuel_flow": ("t/h", 0.04),
    "air_flow": ("t/h", 0.9),
    "steam_pressure": ("bar", 0.1),
    "steam_temp": ("degC", 0.5),
    "drum_level": ("mm", 2.0),
    "flue_oxygen": ("%", 0.05),
    "stack_temp": ("degC", 0.4),
    "economizer_temp": ("degC", 0.4),
    "fan_current": ("A", 0.6),
    "pump_current": ("A", 0.5),
    "pump_bearing_temp": ("degC", 0.3),
    "pump_vibration": ("mm/s", 0.06),
    "ambient_temp": ("degC", 0.15),
}
"""Each tag's unit, and the deviation of its measurement noise."""

FAULTS = (
    KnownFault("steam temperature sensor reads high", 230, 310, ("steam_temp",)),
    KnownFault("tube leak", 560, 680, ("feedwater_flow", "pump_current")),
    KnownFault("pump bearing wears", 930, 1130, ("pump_bearing_temp", "pump_vibration")),
    KnownFault("oxygen analyser freezes", 1350, 1470, ("flue_oxygen",)),
    KnownFault("drum level control hunts", 1700, 1790, ("drum_level",)),
)


@attrs.frozen
class Boiler:
    """A simulated steam boiler that follows a daily demand: three normal weeks, then a week with five faults."""

    def cases(self, seed: int, /) -> list[Case]:
        frame = simulate(np.random.default_rng(seed))
        return [Case("boiler", frame.iloc[:TRAINING], frame.iloc[TRAINING:], FAULTS)]


def simulate(rng: np.random.Generator) -> pd.DataFrame:
    rows = np.arange(TRAINING + TEST)
    day = 2 * np.pi * rows / DAY

    def wander(span: float) -> Floats:
        """Slow noise with a deviation of 1."""
        return follow(rng.standard_normal(len(rows) + 500), span)[500:] * float(np.sqrt(2 * span - 1))

    def during(fault: KnownFault) -> Floats:
        """From 0 at the fault's start to 1 at its end, and NaN outside it."""
        share = (rows - TRAINING - fault.start) / (fault.stop - fault.start)
        return np.where((share >= 0) & (share < 1), share, np.nan)

    bias, leak, wear, frozen, hunting = (during(fault) for fault in FAULTS)
    wear = np.nan_to_num(0.15 + 0.85 * wear)
    ambient = 12 - 5 * np.cos(day - 0.8) + 2 * wander(60)
    demand = 150 - 22 * np.cos(day) + 7 * np.sin(2 * day) + 6 * wander(12)
    steam = follow(demand, 2)
    water = 1.02 * follow(steam, 1.5) + 9 * ~np.isnan(leak)
    fuel = 0.071 * demand * (1 + 0.004 * wander(20))
    excess = 1.17 + 0.012 * wander(6)
    air = 16.4 * fuel * excess
    true = {
        "steam_flow": steam,
        "feedwater_flow": water,
        "fuel_flow": fuel,
        "air_flow": air,
        "steam_pressure": 88 + 0.12 * (demand - steam) - 0.02 * (steam - 150) + 0.1 * wander(4),
        "steam_temp": 512 + 0.11 * (follow(steam, 3) - 150) + 60 * (excess - 1.17) + 7 * ~np.isnan(bias),
        "drum_level": 1.5 * (demand - steam) + 2 * wander(3) + np.nan_to_num(32 * np.sin(hunting * 22 * np.pi + 1)),
        "flue_oxygen": 21 * (1 - 1 / follow(excess, 1.5)),
        "stack_temp": 96 + 3.6 * follow(fuel, 4) + 0.45 * ambient,
        "economizer_temp": 205 + 0.16 * follow(air, 4) + 0.4 * wander(10),
        "fan_current": 30 + 0.36 * air + 2e-4 * air**2 - 0.3 * ambient,
        "pump_current": 62 + 0.74 * water,
        "pump_bearing_temp": 38 + 0.1 * follow(steam, 6) + 0.6 * follow(ambient, 6) + 11 * wear,
        "pump_vibration": 1.4 + 0.006 * steam + 1.5 * wear,
        "ambient_temp": ambient,
    }
    measured = {tag: true[tag] + noise * rng.standard_normal(len(rows)) for tag, (_, noise) in SENSORS.items()}
    stuck = np.flatnonzero(~np.isnan(frozen))
    measured["flue_oxygen"][stuck] = measured["flue_oxygen"][stuck[0]]
    frame = pd.DataFrame(measured, pd.date_range("2026-02-02", periods=len(rows), freq="5min", name="time")).round(3)
    frame.attrs = {"units": {tag: unit for tag, (unit, _) in SENSORS.items()}, "source": "the simulated boiler"}
    return frame


def follow(signal: Floats, span: float) -> Floats:
    """A first-order lag of ``span`` rows."""
    return pd.Series(signal).ewm(alpha=1 / span, adjust=False).mean().to_numpy()
