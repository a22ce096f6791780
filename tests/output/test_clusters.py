import numpy as np
import pandas as pd
import pytest

import fdframe
from fdframe.contract.table import Table
from fdframe.output import clusters
from fdframe_plugins.ca_s.simulated import AirPreheater


@pytest.fixture
def preheater():
    return AirPreheater().cases(0)[0].test


@pytest.mark.parametrize("recipe", ["ca-s", "ca-s-paper"])
def test_the_command_writes_labels_and_a_report(cli, tmp_path, recipe):
    (case,) = AirPreheater("gross").cases(0)
    case.test.rename(columns={"gas_outlet_temp": "<i>gas</i>"}).to_csv("plant.csv")
    assert "cluster 2 (candidate fault)" in cli("cluster", recipe, "plant.csv", "-o", "out").stdout
    assert (pd.read_csv("out/labels.csv")["cluster"] == case.labels).all()
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    for words in ("candidate fault", "over time", "in a projection", "Count of", "Objective by iteration"):
        assert words in page
    assert "<i>gas" not in page


def test_a_fault_class_is_described_by_its_period_and_tags(preheater):
    high, low, fault = fdframe.fit("ca-s", preheater).cluster(preheater).clusters
    assert [one.is_small for one in (high, low, fault)] == [False, False, True]
    assert (fault.rows, fault.first, fault.last) == (25, str(preheater.index[550]), str(preheater.index[574]))
    assert {trait.tag for trait in fault.traits} == {"gas_outlet_temp", "gas_pressure_drop", "oxygen_difference"}
    trait, inside = fault.traits[0], preheater.index.isin(preheater.index[550:575])
    column = preheater[trait.tag]
    assert (trait.inside, trait.outside) == pytest.approx((column[inside].mean(), column[~inside].mean()))


def test_rows_in_no_cluster_come_last_and_are_no_candidate():
    found = clusters.describe(Table.of(np.arange(100.0)[:, None]), np.r_[-1, np.zeros(99, int)])
    assert [(one.name, one.is_small) for one in found] == [("cluster 0", False), ("no cluster", False)]


def test_a_wild_row_does_not_hide_what_sets_the_clusters_apart(preheater):
    model, spoilt = fdframe.fit("ca-s", preheater), preheater.copy()
    spoilt.iloc[3] = 1e9
    clean, wild = (model.cluster(frame).clusters[2].traits for frame in (preheater, spoilt))
    assert [trait.tag for trait in wild] == [trait.tag for trait in clean]
    assert wild[0].outside == pytest.approx(clean[0].outside, rel=0.01)


def test_charts_thin_large_clusters_and_keep_small_ones_whole(preheater):
    model = fdframe.fit("ca-s", preheater)
    table = Table.of(np.resize(preheater.to_numpy(), (100_000, 5)), preheater.columns)
    labels = np.r_[np.zeros(99_900, int), np.ones(100, int)]
    for figure in clusters.charts(model.trained, table, labels, clusters.describe(table, labels)):
        large, small = (len(trace["x"]) for trace in figure.traces)
        assert large <= clusters.POINTS
        assert small == 100
