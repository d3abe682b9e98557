"""A model's decoders: which of them can work together, and running them batch by batch."""

from __future__ import annotations

from typing import Callable, Sequence, TypeVar

import numpy as np

from skipthought.base.errors import UserError, check_choice
from skipthought.base.threads import in_parallel
from skipthought.model.member import Member
from skipthought.network.architecture import DIRECTIONS, Direction
from skipthought.network.arrays.decoder import ArrayDecoder, Ensemble, Stepper, teacher_forced
from skipthought.network.arrays.packing import longest_first
from skipthought.text.placeholders import PairTraits, pair_with_placeholders
from skipthought.text.subwords import LearntTokenizer

Result = TypeVar("Result")
Sentences = Sequence[Sequence[int]]

_BATCH_ROWS = 192  # each holds a score for every word
_ATTENDED_TOKENS = 1 << 14


def check_decoders(members: Sequence[Member], direction: Direction) -> None:
    check_choice("direction", direction, DIRECTIONS)
    subject = "This model" if len(members) == 1 else "A member of this combined model"
    for member in members:
        if not member.decoders:
            raise UserError(
                f"{subject} has no decoders, so it cannot generate or score. Train one with "
                "objective.decoders above 0 and model.word_share below 1."
            )
        if direction not in member.decoders:
            raise UserError(f"{subject} was trained on pairs, so it has no direction {direction}.")
        if member is not members[0] and _language(member) != _language(members[0]):
            raise UserError(
                "The members of this combined model differ in their vocabulary or tokeniser, so "
                "it only encodes. For an ensemble, train them with the same data settings."
            )


def _language(member: Member) -> object:
    return member.lexicon.tokenizer, member.lexicon.decoder_tokens


def in_batches(
    members: Sequence[Member],
    direction: Direction,
    sources: Sequence[Sentences],
    work: Callable[[Stepper, list[int]], list[Result]],
    width: int = 1,
    threads: bool = True,
) -> list[Result]:
    """A result for each source, in order. `sources` has each member's ids of them.

    `work` gets a decoder and its sources' places, and runs about `width` rows for each.
    """
    rows = _BATCH_ROWS
    if any(member.network.decoders[direction].attention for member in members):
        rows = min(rows, _ATTENDED_TOKENS // (1 + max(map(len, sources[0]), default=0)))

    def run(places: list[int]) -> list[Result]:
        decoders = [
            ArrayDecoder(member.network, direction, [ids[at] for at in places])
            for member, ids in zip(members, sources)
        ]
        return work(decoders[0] if len(decoders) == 1 else Ensemble(decoders), places)

    lengths = np.fromiter(map(len, sources[0]), np.int64)
    batches = [batch.tolist() for batch in longest_first(lengths, max(1, rows // width))]
    is_on_cpu = members[0].xp is np
    results = in_parallel(run, batches, threads=threads and is_on_cpu)
    by_place = {at: one for batch, found in zip(batches, results) for at, one in zip(batch, found)}
    return [by_place[place] for place in range(len(by_place))]


def as_in_training(
    member: Member, sources: list[str], targets: list[str]
) -> tuple[list[str], list[str]]:
    """A translator with its own subwords learnt the numbers and names of a pair as placeholders."""
    tokenizer = member.lexicon.tokenizer
    if not isinstance(tokenizer, LearntTokenizer) or not member.manifest.shape.target_vocab_size:
        return sources, targets
    traits = PairTraits.recorded_in(member.manifest.provenance)
    pairs = [pair_with_placeholders(*two, traits, tokenizer.knows) for two in zip(sources, targets)]
    return [source for source, _ in pairs], [target for _, target in pairs]


def target_log_probs(
    members: Sequence[Member],
    direction: Direction,
    sources: Sequence[Sentences],
    targets: Sentences,
) -> list[list[float]]:
    def score(decoder: Stepper, places: list[int]) -> list[list[float]]:
        return teacher_forced(decoder, [targets[place] for place in places])

    return in_batches(members, direction, sources, score)
