"""The Dirichlet prior on a document's topic proportions, as a sum or per topic."""

from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.validation import validate_real

ALPHA_PARAMETERS = ("alpha_sum", "alpha_per_topic")
AMBIGUOUS_ALPHA_MESSAGE = Message(
    "{param:alpha} is ambiguous: it is the sum over topics in MALLET, and the value per topic in gensim. "
    "Pass {param:alpha_sum} or {param:alpha_per_topic}."
)

# Within these bounds, a token's sampling weights neither underflow nor overflow in float32.
MIN_PRIOR = 1e-8
MAX_PRIOR = 1e6


def resolve_alpha_sum(n_topics: int, alpha_sum: object, alpha_per_topic: object, default_sum: float) -> float:
    """Validate alpha in either convention, and return its sum over topics. If both are None, use `default_sum`."""
    if alpha_per_topic is None:
        value = default_sum if alpha_sum is None else alpha_sum
        return _round_alpha(validate_real("alpha_sum", value, _round_alpha(n_topics * MIN_PRIOR), n_topics * MAX_PRIOR))
    if alpha_sum is not None:
        message = Message(
            "{param:alpha_sum} is {alpha_sum} and {param:alpha_per_topic} is {alpha_per_topic}, "
            "but they set the same prior. Pass only one of them.",
            alpha_sum=alpha_sum,
            alpha_per_topic=alpha_per_topic,
        )
        raise InputError(message, parameter="alpha_per_topic")
    return _round_alpha(n_topics * validate_real("alpha_per_topic", alpha_per_topic, MIN_PRIOR, MAX_PRIOR))


def _round_alpha(alpha_sum: float) -> float:
    """Round to 12 significant digits, so that 0.1 for each of 3 topics is the same configuration as a sum of 0.3."""
    return float(f"{alpha_sum:.12g}")
