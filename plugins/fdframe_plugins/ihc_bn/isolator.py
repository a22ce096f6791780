"""``bn_posterior``: learns a network over the tags' states, and ranks the root causes of faulty rows."""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal

import attrs
import numpy as np

from fdframe.plugin import (
    Cause,
    Context,
    DataError,
    Diagnosis,
    Feature,
    Figure,
    FitError,
    FittedPipeline,
    Floats,
    Ints,
    Table,
    fit_step,
    listing,
    run,
    setting,
    suggest,
)
from fdframe_plugins.ihc_bn import drawing, formats, learning
from fdframe_plugins.ihc_bn.features import MOST_STATES, Discretize, known, require_tags
from fdframe_plugins.ihc_bn.inference import UNKNOWN, posterior
from fdframe_plugins.ihc_bn.learners import OrderSearch
from fdframe_plugins.ihc_bn.network import Network
from fdframe_plugins.ihc_bn.problem import Learner

LEAST_EFFECT = 1e-9
"""A smaller change in the target's chance is rounding error."""


@attrs.frozen
class BnPosterior:
    """Learns a Bayesian network, and names the causes of a target's fault, whether they are measured or not."""

    target: str | None = setting(None, "The tag whose faults are to be explained. Without one, it only learns.")
    causes: tuple[str, ...] = setting((), "The tags that may be root causes. By default, the target's learnt parents.")
    learner: Learner = setting(OrderSearch(), "Finds the edges.")
    required: tuple[tuple[str, str], ...] = setting((), "Edges that the network must have, each as [from, to].")
    forbidden: tuple[tuple[str, str], ...] = setting((), 'Edges that it must not have; "*" stands for any tag.')
    smoothing: float = setting(1.0, "Imagined rows spread over each table. 0 is maximum likelihood.", at_least=0)
    evidence: Literal["all", "target"] = setting("all", "The tags that a diagnosis looks at.")
    normal: dict[str, str] = setting(
        attrs.Factory(dict), 'The sound state of a tag. By default the one called "normal", or else the commonest.'
    )
    features: tuple[Feature, ...] = setting(
        (), "Steps from raw tags to states, for the network alone. By default the recipe's, or else discretize."
    )

    def check(self, _: object) -> None:
        if self.target in self.causes:
            raise ValueError(f'"{self.target}" is the target and also a cause; remove it from causes')
        if both := [edge for edge in self.required if edge in self.forbidden]:
            raise ValueError(f"the edge {' -> '.join(both[0])} is both required and forbidden; remove one")
        sorter: TopologicalSorter[str] = TopologicalSorter()
        for parent, child in self.required:
            sorter.add(child, parent)
        try:
            sorter.prepare()
        except CycleError as error:
            raise ValueError(f"the required edges make a cycle, {' -> '.join(error.args[1])}; remove one") from None

    def fit(self, data: Table, model: FittedPipeline, context: Context, /) -> FittedBnPosterior:
        named = {
            "target": () if self.target is None else (self.target,),
            "causes": self.causes,
            "normal": tuple(self.normal),
            "required": tuple(tag for edge in self.required for tag in edge),
            "forbidden": tuple(tag for edge in self.forbidden for tag in edge if tag != learning.ANY),
        }
        features, table = self._states(data, model, context)
        for name, tags in named.items():
            for tag in tags:
                if tag in data.tags and tag not in table.tags:
                    count = len(data.states.get(tag, ()))
                    why = (
                        f"it has {count:,} states, over {MOST_STATES}" if count > MOST_STATES else "a feature drops it"
                    )
                    raise FitError(f'bn_posterior.{name}: "{tag}" is not in the network, since {why}')
            require_tags(f"bn_posterior.{name}", tags, table.tags)
        normal = {tag: self._normal(table, tag) for tag in (*named["target"], *self.causes, *self.normal)}
        if self.target is not None and not _abnormal(table, self.target, normal[self.target]):
            raise FitError(
                f'the target "{self.target}" is normal in every training row, so the network cannot learn what upsets '
                "it; train on a period with upsets, or give it narrower discretize.limits"
            )
        problem = learning.problem_of(table, self.required, self.forbidden, self.causes)
        network = learning.learn(problem, table, self.learner, self.smoothing, context)
        causes = self._candidates(network, context)
        normal |= {tag: self._normal(table, tag) for tag in causes}
        if quiet := [tag for tag in causes if not _abnormal(table, tag, normal[tag])]:
            context.warn(f"Normal in every training row, so the network knows no effect of: {listing(quiet)}.")
        return FittedBnPosterior(features, network, self.target, causes, normal, self.evidence == "target")

    def _states(self, data: Table, model: FittedPipeline, context: Context) -> tuple[tuple[Any, ...], Table]:
        """The network's own fitted features, which are none if the recipe's give states, and the table of states."""
        if not self.features and _all_states(table := model.transform(data)):
            return (), table
        fitted, table = [], data
        for feature in self.features or (Discretize(),):
            fitted.append(fit_step(feature, table, context)[0])
            table = _known_rows(run(fitted[-1], table))
        if not _all_states(table):
            raise FitError("bn_posterior.features must leave every tag as states; end them with discretize")
        return tuple(fitted), table

    def _normal(self, table: Table, tag: str) -> int:
        states = table.states[tag]
        if tag in self.normal:
            if (state := self.normal[tag]) not in states:
                raise FitError(f'bn_posterior.normal: "{tag}" has no state "{state}"; {suggest(state, states)}')
            return states.index(state)
        folded = [state.casefold() for state in states]
        if "normal" in folded:
            return folded.index("normal")
        return int(np.bincount(known(table, table.tags.index(tag)).astype(int)).argmax())

    def _candidates(self, network: Network, context: Context) -> tuple[str, ...]:
        if self.target is None:
            if not self.causes:
                context.note("With no bn_posterior.target, the network is learnt and names no causes.")
            return tuple(dict.fromkeys(self.causes))
        import networkx as nx

        graph = network.graph()
        if self.causes:
            above = nx.ancestors(graph, self.target)
            if apart := [tag for tag in self.causes if tag not in above]:
                context.warn(f"The network has no path to {self.target} from {listing(apart)}; add a required edge.")
            return tuple(dict.fromkeys(self.causes))
        causes = tuple(graph.pred[self.target])
        context.warn(
            f"The candidate causes are the learnt parents of {self.target}: {listing(causes) or 'none'}. "
            "Rows alone cannot always tell a cause from its effect, so name the candidates in bn_posterior.causes."
        )
        return causes


def _all_states(table: Table) -> bool:
    return all(len(table.states.get(tag, ())) in range(1, MOST_STATES + 1) for tag in table.tags)


def _abnormal(table: Table, tag: str, normal: int) -> bool:
    return bool((known(table, table.tags.index(tag)) != normal).any())


def _known_rows(table: Table) -> Table:
    unknown = np.asarray(np.isnan(table.values).any(axis=1))
    return table.take(~unknown) if unknown.any() else table


@attrs.frozen(eq=False)
class FittedBnPosterior:
    features: tuple[Any, ...]
    """Fitted steps from raw tags to states. With none, the recipe's own features give the states."""
    network: Network
    target: str | None
    causes: tuple[str, ...]
    normal: dict[str, int]
    """The sound state of the target and of each cause."""
    target_alone: bool
    """Whether the target is the only evidence, as in the paper."""

    def isolate(self, rows: Table, model: FittedPipeline, /) -> Diagnosis:
        """Each abnormal state of each cause, weighted by the mean over the rows of what each row says of it."""
        if not self.causes:
            return Diagnosis()
        evidence, network = self._evidence(rows, model), self.network
        if (evidence == UNKNOWN).all():
            return Diagnosis()
        beliefs, causes = {}, []
        for name in self.causes:
            node = network.names.index(name)
            beliefs[node], weights = self._weigh(node, evidence)
            causes += [
                Cause(name, state, float(weight))
                for code, (state, weight) in enumerate(zip(network.states[node], weights, strict=True))
                if code != self.normal[name] and weight > 0
            ]
        causes.sort(key=lambda cause: -cause.weight)
        normal = {network.names.index(name): code for name, code in self.normal.items()}
        return Diagnosis(causes=causes, figures=[drawing.diagnosed(network, self._roles(), evidence, beliefs, normal)])

    def _evidence(self, rows: Table, model: FittedPipeline) -> Ints:
        """Rows x variables. A missing cell or a state never seen in training is no evidence."""
        table = rows if self.features else model.transform(rows)
        for feature in self.features:
            table = _known_rows(run(feature, table))
        if not len(table):
            return np.empty((0, len(self.network.names)), np.int64)
        table = table.select(self.network.names)
        hidden = np.zeros(table.values.shape, bool) if table.filled is None else table.filled
        if self.target_alone:
            hidden = hidden | np.array([name != self.target for name in table.tags])
        evidence = np.where(hidden, UNKNOWN, table.values).astype(np.int64)
        return evidence[~hidden.all(axis=1)]

    def _weigh(self, node: int, evidence: Ints) -> tuple[Floats, Floats]:
        """For each state of a cause, how likely it is and its weight. They differ only where it is measured."""
        seen = evidence[:, node] != UNKNOWN
        beliefs = (evidence[:, [node]] == np.arange(len(self.network.states[node]))).astype(float)
        weights = beliefs.copy()
        if not seen.all():
            beliefs[~seen] = weights[~seen] = posterior(self.network, node, evidence[~seen])
        upset = seen & (evidence[:, node] != self.normal[self.network.names[node]])
        if upset.any() and self.target is not None:
            weights[upset] *= self._effect(node, self.target, evidence[upset])[:, None]
        possible = beliefs.any(axis=1)
        if not possible.any():
            raise DataError(
                "the evidence is impossible: training had no row like these, and with no smoothing their probability "
                "is 0; fit again with bn_posterior.smoothing above 0"
            )
        return beliefs[possible].mean(axis=0), weights[possible].mean(axis=0)

    def _effect(self, node: int, target: str, evidence: Ints) -> Floats:
        """``P(target as it is | the measured causes) - P(the same, had this cause been normal)``, or 0 if it is less.

        A measured cause is certain, so its posterior would not tell it from another that merely happens to be off.
        Where the target is normal or missing, the chance is that of any abnormal state.
        """
        names = self.network.names
        column = names.index(target)
        actual = np.where([name in self.causes for name in names], evidence, UNKNOWN)
        sound = actual.copy()
        sound[:, node] = self.normal[names[node]]
        as_is, otherwise = np.split(posterior(self.network, column, np.vstack([actual, sound])), 2)
        states, state = np.arange(as_is.shape[1]), evidence[:, [column]]
        fault = np.where(
            (state == UNKNOWN) | (state == self.normal[target]), states != self.normal[target], states == state
        )
        effect = ((as_is - otherwise) * fault).sum(axis=1)
        return np.where(effect > LEAST_EFFECT, effect, 0.0)

    def _roles(self) -> dict[str, str]:
        return dict.fromkeys(self.causes, "cause") | ({} if self.target is None else {self.target: "target"})

    def figures(self) -> list[Figure]:
        return [drawing.learnt(self.network, self._roles())]

    def files(self) -> dict[str, Any]:
        return formats.files(self.network, self._roles())
