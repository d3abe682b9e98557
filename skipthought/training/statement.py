"""What a run trains, in words: its network, its objectives, and what its vector is made of."""

from __future__ import annotations

from skipthought.base.console import log
from skipthought.config.schema import DEFAULT_SIZE, Config
from skipthought.estimator.plan import Plan
from skipthought.network.architecture import Architecture
from skipthought.network.cells import CELLS
from skipthought.network.network import Network
from skipthought.network.weights import weight_count

_POOLINGS = {"last": "last", "mean": "mean", "max": "maximum"}


def log_model(config: Config, plan: Plan | None) -> None:
    """`plan` is the network's, if there is one."""
    if plan:
        shape = plan.architecture
        weights = weight_count(lambda source: Network(shape, source))
        embedding = shape.vocab_size * shape.embedding_size
        frozen = "" if config.embedding.trainable else ", which is frozen"
        log.info(f"Encoder: {_encoder(shape)}")
        log.info(f"Decoders: {_decoders(shape)}")
        log.info(f"Objectives: {_objectives(plan)}")
        log.info(f"Weights: {weights:,}, of which {embedding:,} are the embedding{frozen}")
    log.info(f"Vector: {_vector(config, plan)}")
    if plan and "decoders" in plan.objective_weights and config.train.softmax == "sampled":
        log.info(
            f"Training uses a softmax over a sample of about {config.train.sampled_words:,} words, "
            "and evaluation the full one. So the training loss reads lower than the dev loss"
        )


def _encoder(shape: Architecture) -> str:
    kind = f"{shape.encoder.upper()} of {shape.hidden_size}"
    if shape.encoder not in (*CELLS, "cnn"):
        own = "".join(f", with {name}={value}" for name, value in shape.encoder_settings.items())
        kind = f"plug-in `{shape.encoder}` of {shape.hidden_size}{own}"
    if shape.encoder in CELLS:
        kind = f"{'bidirectional' if shape.bidirectional else 'one-way'} {kind}"
    layers = f" in {shape.layers} layers" if shape.layers > 1 else ""
    poolings = " and the ".join(_POOLINGS[name] for name in shape.pooling)
    return (
        f"a {kind}{layers}, on word vectors of {shape.embedding_size}. Its thought vector of "
        f"{shape.thought_size} is the {poolings} of its states"
    )


def _decoders(shape: Architecture) -> str:
    if not shape.decoders:
        return "none"
    cell = f"{'conditional ' if shape.conditional else ''}{shape.decoder.upper()}"
    if shape.target_vocab_size:
        attention = " with attention" if shape.attention else ""
        return f"one {cell} of {shape.decoder_size}{attention}, for the target"
    return f"two {cell}s of {shape.decoder_size}, for the previous and the next sentence"


def _objectives(plan: Plan) -> str:
    from skipthought.estimator.model_fn import objectives_of  # which imports TensorFlow

    terms = []
    for objective in objectives_of(plan, plan.objective_weights):
        name = objective.name
        line = (objective.__doc__ or name).strip().splitlines()[0].rstrip(".")
        weight = plan.objective_weights[name]
        terms.append(f"{line[0].lower()}{line[1:]} (objective.{name}={weight:g})")
    return "; ".join(terms)


def _vector(config: Config, plan: Plan | None) -> str:
    sizes = {}
    share = config.model.word_share
    if plan:
        shape = plan.architecture
        change = "mapped to the teacher's" if shape.projection else "whitened"
        sizes[f"the thought vector, {change}"] = shape.projection or shape.thought_size
    if share and (not plan or config.trains_word_channel):
        sizes["the word channel, a bag of words"] = (
            config.embedding.size or DEFAULT_SIZE
        ) + config.distilled_size
    elif share and plan:
        sizes["a weighted mean of the word vectors"] = plan.architecture.embedding_size
    text = f"{sum(sizes.values())} dimensions"
    if len(sizes) == 1:
        text += f", all from {next(iter(sizes))}"
    else:
        text += f": {', and '.join(f'{size} from {part}' for part, size in sizes.items())}"
        amount = "at least half" if share == "auto" else f"{share:.0%}"
        text += f". The words give {amount} of each cosine, and model.word_share=0 leaves them out"
    if config.teacher.model and config.teacher.keep:
        verb = "is" if config.teacher.keep is True else "may be"
        text += f". The teacher's vector {verb} joined to it"
    return text
