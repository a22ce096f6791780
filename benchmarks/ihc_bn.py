"""The network set beside pyAgrum and pgmpy. All rows are simulated.

Run it as ``python -m benchmarks.ihc_bn [PART ...]``, with FDFRAME_DATA set. The parts are listed in ``PARTS``.
"""

import sys
import tempfile
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import fdframe
from benchmarks.networks import miic, peer_learner
from benchmarks.timing import race
from fdframe.studies.graphs import wrong_edges
from fdframe_plugins.datasets import networks
from fdframe_plugins.ihc_bn import kiln

SEEDS = range(5)
"""The settings were chosen on seeds from 100."""
LEARNER = "isolation.bn_posterior.learner"
KILN = {"isolation.bn_posterior.target": "T", "isolation.bn_posterior.causes": list(kiln.CAUSES)}


def learnt(frame: pd.DataFrame, recipe: str = "ihc-bn", learner: object = None) -> nx.DiGraph:
    model = fdframe.fit(recipe, frame, settings={} if learner is None else {LEARNER: learner})
    return model.trained.isolators[0].network.graph()


def edges() -> None:
    """Wrong edges between CPDAGs, with shuffled columns. Asia had no part in choosing the settings."""
    learners = {
        "ihc-bn": learnt,
        "its order search alone": lambda frame: learnt(frame, learner={"order_search": {"refine": False}}),
        "ihc-bn-paper": lambda frame: learnt(frame, "ihc-bn-paper"),
        **{name: lambda frame, name=name: learnt(frame, learner=name) for name in ("hc", "mi_hc", "shc")},
        "pyAgrum MIIC": miic,
    }
    for name in ("asia", "alarm", "insurance", "hepar2", "andes"):
        true = networks.load(name)
        frames, graph, means = [true.draw(5000, seed) for seed in SEEDS], true.graph(), {}
        for title, learn in learners.items():
            learn(frames[0].iloc[:100, :8])  # Loads the compiled code.
            began = time.process_time()
            wrong = [wrong_edges(learn(frame).edges, graph.edges) for frame in frames]
            means[title], taken = np.mean(wrong), (time.process_time() - began) / len(frames)
            print(f"{name}, 5,000 rows, {title}: {means[title]:.1f} wrong edges {wrong}, {taken:.2f} s", flush=True)
        print(f"{name}: ihc-bn has {means['ihc-bn'] / means['pyAgrum MIIC']:.2f} of MIIC's wrong edges")


def paper() -> None:
    true = networks.load("alarm")
    graph = true.graph()
    for order, shuffled in (("causal", False), ("shuffled", True)):
        found = [learnt(true.draw(2000, seed, shuffled), "ihc-bn-paper") for seed in SEEDS]
        wrong = np.mean([wrong_edges(one.edges, graph.edges) for one in found])
        arrows = np.mean([len({frozenset(edge) for edge in one.edges ^ graph.edges}) for one in found])
        print(
            f"ihc-bn-paper, Alarm, 2,000 rows, {order} columns: {wrong:.1f} wrong edges between CPDAGs; "
            f"{arrows:.1f} missing, extra or reversed, as the paper counts its 3"
        )


def posteriors() -> None:
    from pgmpy.inference import VariableElimination
    from pgmpy.readwrite import BIFReader

    causes, true = ["HYPOVOLEMIA", "LVFAILURE", "INTUBATION", "KINKEDTUBE"], networks.load("alarm")
    settings = {"isolation.bn_posterior.target": "BP", "isolation.bn_posterior.causes": causes}
    model = fdframe.fit("ihc-bn", true.draw(5000, 0), settings=settings)
    with tempfile.TemporaryDirectory() as folder:
        model.export(folder)
        peer = VariableElimination(BIFReader(str(Path(folder, "network.bif"))).get_model())
    rng, gaps = np.random.default_rng(0), []
    for _, row in true.draw(50, 1).drop(columns=causes).iterrows():
        seen = row.sample(rng.integers(1, len(row)), random_state=rng)
        for cause in model.diagnose(seen).causes:
            theirs = peer.query([cause.name], seen.to_dict(), show_progress=False)
            gaps.append(abs(cause.weight - theirs.get_value(**{cause.name: cause.state})))
    print(f"posteriors on Alarm: {len(gaps)} compared with pgmpy's, largest difference {max(gaps):.1e}")


def causes() -> None:
    """Each upset among 5,000 new rows is diagnosed alone, and must be named with its direction."""
    variants = {
        "ihc-bn": ("ihc-bn", {}),
        "ihc-bn, engineering limits": ("ihc-bn", {"features.discretize.limits": kiln.LIMITS}),
        "ihc-bn, cuts fixed at 2 deviations": ("ihc-bn", {"features.discretize.width": 2}),
        "ihc-bn, learner ihc": ("ihc-bn", {LEARNER: "ihc"}),
        "ihc-bn-paper": ("ihc-bn-paper", {}),
    }
    for title, (recipe, settings) in variants.items():
        named: dict[str, list[float]] = {"hidden": [], "measured": []}
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            (training, _), (test, truth) = (kiln.simulate(kiln.random_slips(n, rng), rng) for n in (4000, 5000))
            model = fdframe.fit(recipe, training, settings=KILN | settings)
            for shares, rows in zip(named.values(), (test.drop(columns=list(kiln.CAUSES)), test), strict=True):
                shares.append(np.mean([_first(model.diagnose(rows[i : i + 1])) == t for i, t in enumerate(truth) if t]))
        said = (f"causes {how} {np.mean(shares):.1%} (worst {min(shares):.1%})" for how, shares in named.items())
        print(f"kiln, 4,000 rows, {title}: {', '.join(said)}", flush=True)
    right, others = [], 0
    for seed in SEEDS:
        (case,) = kiln.Kiln().cases(seed)
        result = fdframe.fit("root-cause", case.training, settings=KILN).monitor(case.test)
        left = list(result.events)
        for fault in case.faults:
            first, last = case.test.index[[fault.start, fault.stop - 1]]
            during = [event for event in left if event.start <= last and event.end >= first]
            right.append({_first(event.diagnosis) for event in during} == {fault.name})
            left = [event for event in left if event not in during]
        others += len(left)
    print(f"kiln, root-cause: {sum(right)} of {len(right)} lasting faults raised and named, {others} other events")


def _first(diagnosis: fdframe.Diagnosis) -> str:
    return "".join(f"{cause.name} {cause.state}" for cause in diagnosis.causes[:1])


def speed() -> None:
    """Our whole fit, from the frame to the tables, beside pyAgrum's search alone on rows that it has loaded."""
    for rows, rounds in ((20_000, 5), (200_000, 1)):
        frame = networks.load("alarm").draw(rows, 0)
        for form, data in (("categories", frame), ("text", frame.astype(str))):
            loaded = [peer_learner(frame) for _ in range(rounds + 1)]  # A learner that has run has a cache.

            def peer(loaded: list = loaded) -> None:
                learner = loaded.pop()
                learner.useGreedyHillClimbing()
                learner.useScoreBIC()
                learner.useNoPrior()
                learner.learnDAG()

            def ours(data: pd.DataFrame = data) -> None:
                fdframe.fit("ihc-bn", data, settings={LEARNER: "hc"})

            race(f"greedy search, Alarm, {rows:,} rows of {form}", ours, peer, "pyAgrum", rounds)
        race(f"ihc-bn, Alarm, {rows:,} rows", lambda f=frame: learnt(f), lambda f=frame: miic(f), "MIIC", 1)


PARTS = {part.__name__: part for part in (edges, paper, posteriors, causes, speed)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
