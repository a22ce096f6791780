"""pyAgrum's structure learners, as peers."""

import networkx as nx
import pandas as pd
import pyagrum


def peer_learner(frame: pd.DataFrame) -> pyagrum.BNLearner:
    """pyAgrum's learner on one thread, with the rows loaded."""
    learner = pyagrum.BNLearner(frame.loc[:, frame.nunique() > 1])
    learner.setNumberOfThreads(1)
    return learner


def miic(frame: pd.DataFrame) -> nx.DiGraph:
    learner = peer_learner(frame)
    learner.useMIIC()
    return nx.DiGraph([(learner.nameFromId(a), learner.nameFromId(b)) for a, b in learner.learnDAG().arcs()])
