"""Layers repeat, and so do their trials. One that differs from a passed one only in its names is not run again."""

import hashlib
import pickle
import time
from dataclasses import replace

import onnx

from ...graph.ir.model import subgraphs
from .judge import judge
from .trial import Feed, Trial
from .verdict import Verdict

SMALL = 1 << 14
"""Bytes."""
SLOW = 3
"""Seconds."""

_passed: dict[bytes, Verdict] = {}
"""No such verdict names a tensor, and each trial draws the same inputs."""
_slow_sizes: set[int] = set()
"""A large trial comes again where a conversion is saved. Only a slow one is worth reading for that."""


def judge_once(trial: Trial) -> Verdict:
    if (key := _digest(trial) if trial.size in _slow_sizes else _fingerprint(trial)) in _passed:
        return _passed[key]
    began = time.monotonic()
    if (verdict := judge(trial)).passed:
        if not key and time.monotonic() > began + SLOW:
            _slow_sizes.add(trial.size)
            key = _digest(trial)
        if key:
            _passed[key] = verdict
    return verdict


def _digest(trial: Trial) -> bytes:
    return hashlib.sha256(pickle.dumps(trial)).digest()


def _fingerprint(trial: Trial) -> bytes:
    """Of all that the trial holds, with numbers for names. Empty where it has weights, which differ, or bodies."""
    if trial.size > SMALL or trial.upstream:
        return b""
    numbers = {"": ""}

    def numbered(name: str) -> str:
        return numbers.setdefault(name, str(len(numbers)))

    def renamed(feed: Feed) -> Feed:
        return {numbered(name): given for name, given in feed.items()}

    models: list[bytes] = []
    for model in map(onnx.ModelProto.FromString, (trial.before, trial.after)):
        graph = model.graph
        has_weights = graph.sparse_initializer or any(len(weight.dims) > 1 for weight in graph.initializer)
        if has_weights or any(any(subgraphs(node)) for node in graph.node):
            return b""
        for named in (*graph.input, *graph.output, *graph.initializer, *graph.value_info):
            named.name = numbered(named.name)
        for node in graph.node:
            node.input[:], node.output[:] = map(numbered, node.input[:]), map(numbered, node.output[:])
        models.append(model.SerializeToString())
    feeds, edges = [*map(renamed, trial.feeds)], [*map(renamed, trial.edge_feeds)]
    return _digest(replace(trial, before=models[0], after=models[1], outputs=[], feeds=feeds, edge_feeds=edges))
