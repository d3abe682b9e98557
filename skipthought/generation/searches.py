"""Greedy search, sampling, beam search and best-first search. Each walks a `Tree`."""

from __future__ import annotations

import heapq
import itertools
from collections import defaultdict
from typing import Callable, Sequence

import numpy as np

from skipthought.base.reading import in_chunks
from skipthought.generation.rules import Ids, Options, Rules
from skipthought.generation.tree import FINISHED_GREEDILY, FORBIDDEN, Candidates, Node, Tree
from skipthought.text.vocab import END

_PATHS_AT_ONCE = 256
_COMMON_WORDS = 256


def greedy_search(tree: Tree, starts: Sequence[Node]) -> list[list[Node]]:
    return _follow_paths(tree, starts, lambda _, scores: int(scores.argmax()))


def _follow_paths(
    tree: Tree, starts: Sequence[Node], pick: Callable[[int, np.ndarray], int]
) -> list[list[Node]]:
    """Each source's leaves, in the order of their starts. A dead end gives none."""
    leaves = {}
    for chunk in in_chunks(enumerate(starts), _PATHS_AT_ONCE):
        paths = dict(chunk)
        while paths:
            steps = zip(paths, tree.expand(list(paths.values())))
            paths = {}
            for path, candidates in steps:
                if candidates.scores.max() > FORBIDDEN:
                    child = candidates.child(pick(path, candidates.scores))
                    if tree.is_leaf(child):
                        leaves[path] = child
                    else:
                        paths[path] = child
    found: list[list[Node]] = [[] for _ in tree.roots]
    for path in sorted(leaves):
        found[leaves[path].source].append(leaves[path])
    return found


def forced_paths(tree: Tree, paths: Sequence[Ids]) -> list[Node]:
    """Each source's leaf at the end of its given path."""
    tokens = list(map(iter, paths))
    return [leaf for (leaf,) in _follow_paths(tree, tree.roots, lambda path, _: next(tokens[path]))]


def sample_paths(tree: Tree, seeds: Sequence[Sequence[int]]) -> list[list[Node]]:
    """Each sample has its own random stream, so it does not depend on the batch.

    `seeds` has those of each source.
    """
    options = tree.options
    starts = [root for root in tree.roots for _ in range(options.samples)]
    streams = [
        np.random.default_rng([number, draw, *seed])
        for number, seed in zip(tree.numbers, seeds)
        for draw in range(options.samples)
    ]
    return _follow_paths(
        tree, starts, lambda path, scores: _draw_token(scores, options, streams[path].random())
    )


def _draw_token(scores: np.ndarray, options: Options, quantile: float) -> int:
    """The token at that quantile, after the temperature, top-k and top-p, in that order."""
    ids = np.flatnonzero(scores > FORBIDDEN)
    if options.top_k and options.top_k < len(ids):
        ids = np.sort(ids[np.argpartition(-scores[ids], options.top_k)[: options.top_k]])
    if options.top_p < 1:
        ids = ids[np.argsort(-scores[ids], kind="stable")]
    kept = scores[ids].astype(float)
    running = np.cumsum(np.exp((kept - kept.max()) / options.temperature))
    mass = running[np.searchsorted(running, options.top_p * running[-1])]
    return int(ids[np.searchsorted(running, quantile * mass, side="right")])


def beam_search(tree: Tree) -> list[list[Node]]:
    pools: list[list[Node]] = [[] for _ in tree.roots]  # a beam's worth of the best leaves so far
    live = tree.roots
    while live:
        expanded = tree.expand(live)
        live = []
        for source, group in itertools.groupby(expanded, lambda each: each.parent.source):
            leaves, beam = _advance(tree, list(group))
            pool = sorted(pools[source] + leaves, key=tree.score, reverse=True)
            pools[source] = pool[: tree.options.beam_size]
            live += _pruned(tree, beam, pools[source])
    return list(map(tree.best_leaves, pools))


def _advance(tree: Tree, beam: list[Candidates]) -> tuple[list[Node], list[Node]]:
    """One source's new leaves, and its next beam."""
    size = tree.options.beam_size
    rules = tree.rules
    # Each parent has one finished child at most, so twice the size leaves a full beam.
    children = _best_children(beam, 2 * size)
    if rules.phrases:
        children = _with_phrase_continuations(rules, beam, children)
        leaves = [child for child in children if child.finished]
        unfinished = [child for child in children if not child.finished]
        live = _allocate_beam(rules, unfinished)[:size]
    else:
        leaves = [child for child in children[:size] if child.finished]
        live = [child for child in children if not child.finished][:size]
    if live and tree.is_leaf(live[0]):
        return leaves + [node for node in live if not rules.unmet_phrases(node.ids)], []
    return leaves, live


def _pruned(tree: Tree, live: list[Node], pool: list[Node]) -> list[Node]:
    options = tree.options
    # With a length penalty, almost any node could still win by going on to the greatest length.
    # Few do, so the search ends when a full pool outscores them all as they stand.
    if len(pool) == options.beam_size and all(tree.score(n) < tree.score(pool[-1]) for n in live):
        return []
    to_beat = tree.to_beat(pool[: options.n_best])
    hopeful = [
        node for node in live if node.total / tree.max_length_divisor(len(node.ids) + 1) > to_beat
    ]
    # The hopeless rank last, so dropping them changes nothing. But phrases keep them places, and
    # under a length penalty their leaves help to fill the pool.
    return live if hopeful and (tree.rules.phrases or options.length_penalty > 0) else hopeful


def _best_children(beam: list[Candidates], count: int) -> list[Node]:
    """A beam's children, best first. The commonest words set a floor, so few need sorting."""
    scores = np.array([each.scores for each in beam])  # [beam, tokens]
    totals = np.array([each.parent.total for each in beam])
    common = (scores[:, : _COMMON_WORDS + count] + totals[:, None]).ravel()
    floor = np.partition(common, -count)[-count] if len(common) > count else -np.inf
    floor -= 1e-4 * (1 + abs(floor))  # for rounding
    least = np.maximum(floor - totals, FORBIDDEN).astype(scores.dtype)
    parents, places = np.divmod(np.flatnonzero(scores > least[:, None]), scores.shape[1])
    best = np.argsort(-(scores[parents, places] + totals[parents]), kind="stable")[:count]
    chosen = zip(parents[best].tolist(), places[best].tolist())
    return [beam[parent].child(place) for parent, place in chosen]


def _with_phrase_continuations(
    rules: Rules, beam: list[Candidates], children: list[Node]
) -> list[Node]:
    """Adds each parent's best child, its end, and the children that carry a phrase further."""
    found = {child.ids: child for child in children}
    for candidates in beam:
        ids = candidates.parent.ids
        onward = [phrase[_matched_length(ids, phrase)] for phrase in rules.unmet_phrases(ids)]
        for place in (int(candidates.scores.argmax()), END, *candidates.ids.searchsorted(onward)):
            if candidates.scores[place] > FORBIDDEN:
                found.setdefault((*ids, int(candidates.ids[place])), candidates.child(place))
    return sorted(found.values(), key=lambda child: -child.total)


def _allocate_beam(rules: Rules, children: list[Node]) -> list[Node]:
    """Orders the children by dynamic beam allocation (Post and Vilar 2018).

    A bank holds those that lack equally many tokens of the phrases. The banks take turns.
    """
    banks = defaultdict(list)
    for child in children:
        unmet = rules.unmet_phrases(child.ids)
        begun = max((_matched_length(child.ids, phrase) for phrase in unmet), default=0)
        banks[sum(map(len, unmet)) - begun].append(child)
    rounds = itertools.zip_longest(*(banks[missing] for missing in sorted(banks)))
    return [child for each in rounds for child in each if child]


def _matched_length(ids: Ids, phrase: Ids) -> int:
    """How many of a phrase's first tokens `ids` ends with."""
    return max(size for size in range(len(phrase)) if not size or ids[-size:] == phrase[:size])


def best_first_search(tree: Tree) -> tuple[list[list[Node]], int]:
    """Each source's best leaves, and how many sources ran out of expansions.

    It always expands the node that could still score most, so the result is exact. For a source
    that ran out, the most promising nodes are finished greedily.
    """
    frontiers = [_Frontier(tree) for _ in tree.roots]
    nodes = tree.roots
    for left in reversed(range(tree.options.max_expansions)):
        for candidates in tree.expand(nodes):
            frontiers[candidates.parent.source].add(candidates, left + FINISHED_GREEDILY)
        nodes = [best for node in nodes for best in frontiers[node.source].pop(1)]
        if not nodes:
            break
    more = [best for node in nodes for best in frontiers[node.source].pop(FINISHED_GREEDILY - 1)]
    found = zip(frontiers, greedy_search(tree, nodes + more))
    return [tree.best_leaves(frontier.leaves + leaves) for frontier, leaves in found], len(nodes)


class _Frontier:
    """One source's open nodes. Of each node's children, only the best left is on the heap."""

    def __init__(self, tree: Tree) -> None:
        self.leaves: list[Node] = []
        self._tree = tree
        self._heap: list[tuple[float, int, Candidates, int]] = []
        self._arrivals = itertools.count()

    def add(self, candidates: Candidates, most: int) -> None:
        """No more than `most` of the children can ever be taken."""
        tree = self._tree
        length = len(candidates.parent.ids) + 1
        if candidates.scores[END] > FORBIDDEN:
            self.leaves = tree.best_leaves([*self.leaves, candidates.child(END)])
        least_total = tree.to_beat(self.leaves) * tree.max_length_divisor(length)
        floor = least_total - candidates.parent.total
        ids = np.flatnonzero(candidates.scores > max(floor, FORBIDDEN))
        ids = ids[ids != END]
        ids = ids[np.argsort(-candidates.scores[ids], kind="stable")]
        if length == tree.options.max_length:
            cut = map(candidates.child, ids[: tree.options.n_best])
            self.leaves = tree.best_leaves([*self.leaves, *cut])
        else:
            self._push(candidates.only(ids[:most]), 0)

    def pop(self, count: int) -> list[Node]:
        """The best open nodes, as long as they could beat a leaf."""
        nodes: list[Node] = []
        to_beat = self._tree.to_beat(self.leaves)
        while len(nodes) < count and self._heap and -self._heap[0][0] > to_beat:
            _, _, siblings, place = heapq.heappop(self._heap)
            self._push(siblings, place + 1)
            nodes.append(siblings.child(place))
        return nodes

    def _push(self, siblings: Candidates, place: int) -> None:
        if place < len(siblings.ids):
            total = siblings.parent.total + float(siblings.scores[place])
            bound = total / self._tree.max_length_divisor(len(siblings.parent.ids) + 2)
            heapq.heappush(self._heap, (-bound, next(self._arrivals), siblings, place))
