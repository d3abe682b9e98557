"""The rules that users give in words, as ids of a model's decoder."""

from __future__ import annotations

from skipthought.generation.options import AllowedTokens, Options
from skipthought.generation.rules import AllowedIds, Ids, Rules
from skipthought.system.errors import UserError
from skipthought.text.lexicon import Lexicon
from skipthought.text.vocab import END, SPECIAL_TOKENS, UNKNOWN


def rules_for(lexicon: Lexicon, options: Options) -> Rules:
    prefix = tuple(lexicon.decoder_ids(lexicon.tokenizer.tokenize(options.prefix)))
    phrases = list(dict.fromkeys(_phrase(lexicon, text) for text in options.phrases))
    rules = Rules(options, prefix, phrases)
    needed = len(prefix) + sum(map(len, rules.unmet_phrases(prefix)))
    if needed > options.max_length:
        raise UserError(
            f"The prefix and phrases take {needed:,} tokens, and max_length is "
            f"{options.max_length}. Raise it."
        )
    return rules._replace(
        allowed=options.allowed_tokens and _by_ids(lexicon, options.allowed_tokens)
    )


def _phrase(lexicon: Lexicon, text: str) -> Ids:
    tokens = lexicon.tokenizer.tokenize(text)
    ids = tuple(lexicon.decoder_ids(tokens))
    if not ids:
        raise UserError("One of the phrases is blank.")
    if UNKNOWN in ids:
        raise UserError(
            f"The phrase {text!r} cannot appear: the decoder does not know the word "
            f"{tokens[ids.index(UNKNOWN)]!r}."
        )
    return ids


def _by_ids(lexicon: Lexicon, callback: AllowedTokens) -> AllowedIds:
    spellings = lexicon.decoder_vocabulary.tokens

    def allowed(source: int, so_far: Ids) -> list[int] | None:
        named = callback(source, [spellings[token] for token in so_far])
        if named is None:
            return None
        tokens = [named] if isinstance(named, str) else list(named)
        words = [token for token in lexicon.decoder_ids(tokens) if token != UNKNOWN]
        return words + [token for token in (END, UNKNOWN) if SPECIAL_TOKENS[token] in tokens]

    return allowed
