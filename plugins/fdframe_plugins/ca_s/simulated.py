"""Simulated data sets. Their numbers are plausible rather than those of any real unit."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import attrs
import numpy as np

from fdframe.plugin import Case, Floats, KnownFault, setting

if TYPE_CHECKING:
    from pandas import DataFrame


@attrs.frozen
class AirPreheater:
    """A simulated air preheater of a 600 MW unit: 550 rows at high load, 425 at low load and 25 of a fault."""

    fault: Literal["moderate", "gross"] = setting("moderate", "A moderate fault in noise, or a gross one in little.")

    def cases(self, seed: int, /) -> list[Case]:
        rng = np.random.default_rng(seed)
        labels = np.repeat([0, 2, 1], [550, 25, 425])
        bad, e = labels == 2, rng.standard_normal((5, len(labels)))
        if self.fault == "moderate":
            power = np.array([560, 380, 470])[labels] + np.where(bad, 12, 20) * e[0]
            gas, air = 12 * bad + 1.5 * e[1], 0.01 * power + 1.5 * e[2]
            drop, oxygen = 0.45 * bad + 0.04 * e[3], 1.5 - 0.001 * power + 0.5 * bad + 0.08 * e[4]
        else:
            power = np.array([560, 400, 400])[labels] + np.where(bad, 8, 20) * e[0]
            gas, air = 24 * bad + 0.3 * e[1], 0.03 * power + 0.3 * e[2]
            drop, oxygen = 0.9 * bad + 0.008 * e[3], 1.9 - 0.002 * power + 0.016 * e[4]
        tags = {
            ("power", "MW"): power,
            ("gas_outlet_temp", "degC"): 100 + 0.05 * power + gas,
            ("air_inlet_temp", "degC"): 20 + air,
            ("gas_pressure_drop", "kPa"): 0.2 + 0.0018 * power + drop,
            ("oxygen_difference", "%"): oxygen,
        }
        frame = _frame(tags, "the simulated air preheater")
        faults = (KnownFault("blockage", 550, 575, ("gas_outlet_temp", "gas_pressure_drop")),)
        return [Case(f"air preheater, {self.fault} fault", frame, frame, faults, labels)]


@attrs.frozen
class MultiDensity:
    """Three simulated round clusters in a plane, of 600, 150 and 40 rows, each tighter than the last."""

    def cases(self, seed: int, /) -> list[Case]:
        labels = np.repeat([0, 1, 2], [600, 150, 40])
        noise = np.random.default_rng(seed).standard_normal((len(labels), 2))
        x, y = (np.array([[0, 0], [5, 0], [3, 4]])[labels] + np.array([[1], [0.5], [0.25]])[labels] * noise).T
        frame = _frame({("x", ""): x, ("y", ""): y}, "the simulated multi-density set")
        return [Case("multi-density", frame, frame, (), labels)]


@attrs.frozen
class ThreeLoads:
    """A simulated unit that runs at 300, 450 or 600 MW. In the test rows it sticks between two, then a sensor errs."""

    ramp: int = setting(0, "The rows that a change of load takes.", at_least=0, at_most=100)

    def cases(self, seed: int, /) -> list[Case]:
        rng = np.random.default_rng(seed)
        training, test = [0, 1, 2, 1, 0, 2, 0, 1, 2, 1], [0, 1, 2, 0, 2, 1, 1, 0, 2, 2]
        stay, first = 300, 300 * len(training)
        labels = np.repeat(training + test, stay)
        stuck = KnownFault("load sticks between two modes", 6 * stay, 7 * stay)
        bias = KnownFault("steam temperature sensor reads high", 9 * stay, 10 * stay, ("steam_temp",))
        target, error = 300.0 + 150 * labels, np.zeros(len(labels))
        target[first + stuck.start : first + stuck.stop], labels[first + stuck.start : first + stuck.stop] = 375, -1
        error[first + bias.start : first + bias.stop] = 6
        window = np.full(self.ramp + 1, 1 / (self.ramp + 1))
        e = rng.standard_normal((9, len(labels)))
        load = np.convolve(np.pad(target, (self.ramp, 0), "edge"), window, "valid") + 5 * e[0]
        ambient = 15 + 3 * e[1]
        tags = {
            ("load", "MW"): load,
            ("ambient", "degC"): ambient,
            ("fuel_flow", "t/h"): 12 + 0.36 * load + 1.2 * e[2],
            ("air_flow", "t/h"): 150 + 3.1 * load + 12 * e[3],
            ("steam_flow", "t/h"): 3 * load + 8 * e[4],
            ("steam_pressure", "MPa"): 6 + 0.03 * load + 0.12 * e[5],
            ("steam_temp", "degC"): 520 + 0.08 * load + 0.8 * e[6] + error,
            ("stack_temp", "degC"): 95 + 0.05 * load + 0.4 * ambient + 0.6 * e[7],
            ("fan_current", "A"): 40 + 0.1 * load + 1e-4 * load**2 - 0.3 * ambient + e[8],
        }
        frame = _frame(tags, "the simulated three-load plant")
        return [Case("three loads", frame.iloc[:first], frame.iloc[first:], (stuck, bias), labels[first:])]


def _frame(tags: dict[tuple[str, str], Floats], source: str) -> DataFrame:
    """From each tag's name and unit, and its values."""
    import pandas as pd

    frame = pd.DataFrame({name: values for (name, _), values in tags.items()})
    frame.index = pd.date_range("2026-03-02", periods=len(frame), freq="5min", name="time")
    frame.attrs = {"units": {name: unit for name, unit in tags if unit}, "source": source}
    return frame
