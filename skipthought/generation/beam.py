"""Beam search, on a batch of sources at once."""

from __future__ import annotations

import itertools
from collections import defaultdict

import numpy as np

from skipthought.generation.rules import Ids, Rules
from skipthought.generation.tree import FORBIDDEN, Choices, Node, Tree
from skipthought.text.vocab import END

_COMMON_WORDS = 256


def beam_search(tree: Tree) -> list[list[Node]]:
    pools: list[list[Node]] = [[] for _ in tree.roots]  # the best leaves so far
    live = tree.roots
    while live:
        expanded = tree.expand(live)
        live = []
        for source, group in itertools.groupby(expanded, lambda choices: choices.parent.source):
            leaves, going = _advance(tree, list(group))
            pools[source] = tree.best_leaves(pools[source] + leaves)
            live += _drop_hopeless(tree, going, tree.to_beat(pools[source]))
    return pools


def _advance(tree: Tree, beam: list[Choices]) -> tuple[list[Node], list[Node]]:
    """One source's new leaves, and its next beam."""
    size = tree.options.beam_size
    rules = tree.rules
    # Each parent has one finished child at most, so twice the size leaves a full beam.
    children = _best_children(beam, 2 * size)
    if rules.phrases:
        children = _with_steps_to_phrases(rules, beam, children)
        leaves = [child for child in children if child.finished]
        unfinished = [child for child in children if not child.finished]
        going = _allocate_by_progress(rules, unfinished)[:size]
    else:
        leaves = [child for child in children[:size] if child.finished]
        going = [child for child in children if not child.finished][:size]
    if going and tree.is_leaf(going[0]):
        return leaves + [node for node in going if not rules.unmet_phrases(node.ids)], []
    return leaves, going


def _drop_hopeless(tree: Tree, going: list[Node], to_beat: float) -> list[Node]:
    hopeful = [
        node for node in going if node.total / tree.largest_divisor(len(node.ids) + 1) > to_beat
    ]
    # The hopeless rank last, so dropping them changes nothing, unless phrases keep them places.
    return going if hopeful and tree.rules.phrases else hopeful


def _best_children(beam: list[Choices], count: int) -> list[Node]:
    """Best first. The commonest words set a floor, so that few of the others need sorting."""
    common = np.concatenate(
        [choices.scores[: _COMMON_WORDS + count] + choices.parent.total for choices in beam]
    )
    floor = float(np.partition(common, -count)[-count]) if len(common) > count else -np.inf
    floor -= 1e-4 * (1 + abs(floor))  # for rounding
    ids = [
        np.flatnonzero(choices.scores > max(floor - choices.parent.total, FORBIDDEN))
        for choices in beam
    ]
    totals = [each.scores[kept].astype(float) + each.parent.total for each, kept in zip(beam, ids)]
    best = np.argsort(-np.concatenate(totals), kind="stable")[:count]
    parents = np.repeat(range(len(beam)), list(map(len, ids)))
    return [beam[parent].child(token) for parent, token in zip(parents[best], np.hstack(ids)[best])]


def _with_steps_to_phrases(rules: Rules, beam: list[Choices], children: list[Node]) -> list[Node]:
    """Adds each parent's best child, its end, and the children that carry a phrase further."""
    found = {child.ids: child for child in children}
    for choices in beam:
        ids = choices.parent.ids
        onward = [phrase[_tokens_begun(ids, phrase)] for phrase in rules.unmet_phrases(ids)]
        for place in (int(choices.scores.argmax()), END, *choices.ids.searchsorted(onward)):
            if choices.scores[place] > FORBIDDEN:
                found.setdefault((*ids, int(choices.ids[place])), choices.child(place))
    return sorted(found.values(), key=lambda child: -child.total)


def _allocate_by_progress(rules: Rules, children: list[Node]) -> list[Node]:
    """The best at each degree of progress, furthest first, then the second best, and so on.

    This is dynamic beam allocation (Post and Vilar 2018).
    """
    banks = defaultdict(list)
    for child in children:
        unmet = rules.unmet_phrases(child.ids)
        begun = max((_tokens_begun(child.ids, phrase) for phrase in unmet), default=0)
        banks[sum(map(len, unmet)) - begun].append(child)
    rounds = itertools.zip_longest(*(banks[missing] for missing in sorted(banks)))
    return [child for each in rounds for child in each if child]


def _tokens_begun(ids: Ids, phrase: Ids) -> int:
    """How many of a phrase's first tokens `ids` ends with."""
    return max(size for size in range(len(phrase)) if not size or ids[-size:] == phrase[:size])
