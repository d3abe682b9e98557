"""The rules that users give in words, as ids of a model's decoder."""

from __future__ import annotations

from skipthought.bundle.contents import Bundle
from skipthought.errors import UserError
from skipthought.inference.ids import decoder_ids
from skipthought.search.options import AllowedTokens, Options
from skipthought.search.rules import AllowedIds, Ids, Rules
from skipthought.text.vocab import END, SPECIAL_TOKENS, UNKNOWN


def rules_for(bundle: Bundle, options: Options) -> Rules:
    prefix = tuple(decoder_ids(bundle, bundle.tokenizer.tokenize(options.prefix)))
    phrases = list(dict.fromkeys(_phrase(bundle, text) for text in options.phrases))
    rules = Rules(options, prefix, phrases)
    needed = len(prefix) + sum(map(len, rules.unmet_phrases(prefix)))
    if needed > options.max_length:
        raise UserError(
            f"The prefix and phrases take {needed:,} tokens, and max_length is "
            f"{options.max_length}. Raise it."
        )
    return rules._replace(
        allowed=options.allowed_tokens and _by_ids(bundle, options.allowed_tokens)
    )


def _phrase(bundle: Bundle, text: str) -> Ids:
    tokens = bundle.tokenizer.tokenize(text)
    ids = tuple(decoder_ids(bundle, tokens))
    if not ids:
        raise UserError("One of the phrases is blank.")
    if UNKNOWN in ids:
        raise UserError(
            f"The phrase {text!r} cannot appear: the decoder does not know the word "
            f"{tokens[ids.index(UNKNOWN)]!r}."
        )
    return ids


def _by_ids(bundle: Bundle, callback: AllowedTokens) -> AllowedIds:
    spellings = bundle.decoder_vocabulary.tokens

    def allowed(source: int, so_far: Ids) -> list[int] | None:
        named = callback(source, [spellings[token] for token in so_far])
        if named is None:
            return None
        tokens = [named] if isinstance(named, str) else list(named)
        words = [token for token in decoder_ids(bundle, tokens) if token != UNKNOWN]
        return words + [token for token in (END, UNKNOWN) if SPECIAL_TOKENS[token] in tokens]

    return allowed
