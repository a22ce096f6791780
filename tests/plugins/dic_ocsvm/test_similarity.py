import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import OneClassSVM

import fdframe
from benchmarks.tennessee import FAULTS_18, ONSET, run
from tests.support import biased, plant

RECIPE = {"detector": "mahalanobis", "isolation": "hyperplane_similarity"}


def fault(seed, **amounts):
    return biased(plant(100, seed=seed), 0, 100, **amounts)


@pytest.fixture(scope="module")
def model():
    library = {"leak": fault(1, t1=2), "fouling": [fault(2, t2=2), fault(3, t2=-2)], "trip": fault(4, t5=60)}
    return fdframe.fit(RECIPE, plant(), faults=library)


def test_the_papers_similarity_is_the_cosine_of_two_hyperplanes():
    normal, known, query = plant(), fault(1, t1=2), fault(2, t1=1, t2=1)
    whiten = np.linalg.cholesky(np.linalg.inv(normal.cov()))
    one, other = (OneClassSVM(nu=0.5, gamma=1 / 80, tol=1e-9).fit(x.to_numpy() @ whiten) for x in (known, query))

    def inner(a, b):
        return (a.dual_coef_ @ rbf_kernel(a.support_vectors_, b.support_vectors_, 1 / 80) @ b.dual_coef_.T).item()

    found = fdframe.fit("dic-ocsvm-paper", normal, faults={"leak": known}).diagnose(query)
    assert found.fault == "leak"
    assert found.faults[0].weight == pytest.approx(inner(one, other) / np.sqrt(inner(one, one) * inner(other, other)))


@pytest.mark.parametrize(
    ("amounts", "name"),
    [
        ({"t1": 2}, "leak"),
        ({"t2": 2}, "fouling"),
        ({"t2": -2}, "fouling"),
        ({"t5": 200}, "trip"),
        ({"t6": 60}, None),
        ({"t4": 2}, None),
        ({}, None),
    ],
)
def test_known_faults_are_named_and_others_are_unknown(model, amounts, name):
    found = model.diagnose(fault(9, **amounts))
    assert found.fault == name
    weights = [match.weight for match in found.faults]
    assert len(weights) == 3 and weights == sorted(weights, reverse=True) and 0 <= weights[-1] <= weights[0] <= 1


def test_one_row_or_a_missing_tag_still_gives_the_best_match(model):
    rows = fault(9, t5=60)
    assert model.diagnose(rows.iloc[0]).fault == model.diagnose(rows.drop(columns="t0")).faults[0].name == "trip"


def test_the_library_can_change_and_be_saved(model, tmp_path):
    model.without_fault("leak").with_faults({"drip": fault(5, t4=2)}).save(tmp_path / "m.fdm")
    again = fdframe.load(tmp_path / "m.fdm")
    assert [again.diagnose(fault(9, **{tag: 2})).fault for tag in ("t1", "t4")] == [None, "drip"]
    assert fdframe.fit(RECIPE, plant()).diagnose(fault(9, t1=2)).faults == []


def test_a_fault_of_three_rows_is_refused(model):
    with pytest.raises(fdframe.FdframeError, match='"blip" has 3 rows'):
        model.with_faults({"blip": fault(1, t1=2)[:3]})


def test_tennessee_eastman(public_data):
    model = fdframe.fit(RECIPE, run("d00_te"), faults={str(n): run(f"d{n:02}") for n in FAULTS_18})
    found = {str(n): model.diagnose(run(f"d{n:02}_te")[ONSET : ONSET + 200]) for n in FAULTS_18}
    assert sum(one.faults[0].name == name for name, one in found.items()) >= 17
    assert all(one.fault in (name, None) for name, one in found.items())
