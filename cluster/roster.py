"""Which nodes can do a command's work, while nodes come and go."""

import logging
import time

from .needs import Needs
from .nodes import Node, Trial, described, fit_nodes, live_nodes

_SECONDS_TO_NEXT_TRIAL = 30.0

_log = logging.getLogger("samehand")


class Roster:
    """At the start, an unfit node is an error. Later, it is only passed over."""

    def __init__(self, needs: Needs) -> None:
        self._needs, self.fit = needs, set(fit_nodes(needs))
        self._trials: dict[Node, Trial] = {}
        self._next_trial: dict[Node, float] = {}
        self._complaints: dict[Node, list[str]] = {}

    def look_around(self) -> None:
        nodes = {node for node in live_nodes() if node.cores}
        for node in [node for node, trial in self._trials.items() if trial.future.done()]:
            self.judge(node, self._trials.pop(node).faults())
        for node in self.fit - nodes:
            self.judge(node, None)
        for node in nodes - self.fit:
            self.doubt(node)

    def doubt(self, node: Node) -> None:
        """Try it, unless that was done a moment ago."""
        if node not in self._trials and self._next_trial.get(node, 0) <= time.monotonic():
            self._trials[node] = Trial(node, self._needs)

    def judge(self, node: Node, faults: list[str] | None) -> None:
        """With what a trial has found."""
        if faults and faults != self._complaints.get(node):
            _log.warning("%s It gets no work meanwhile.", described(node, faults))
        elif faults is None and node in self.fit:
            _log.warning("%s is lost. Its work goes to the others.", node)
        (self.fit.add if faults == [] else self.fit.discard)(node)
        self._complaints[node] = faults or []
        self._next_trial[node] = time.monotonic() + _SECONDS_TO_NEXT_TRIAL * (faults is not None)
