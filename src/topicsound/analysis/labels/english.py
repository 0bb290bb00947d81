"""The facts about English that locate and inflect noun phrases without a part-of-speech tagger."""

VERB_SUCCESSORS = ("a", "an", "the", "their", "its", "how", "whether")
PREDICATE_PREDECESSORS = ("is", "are", "was", "were", "be", "been", "can", "may", "we", "more", "most")
NOUN_SUCCESSORS = (*".,:;?()", "of", "is", "are", "was", "were", "has", "have", "having", "which", "can", "may")

NON_NOUN_PATTERN = r"[a-z]{2}(?:[^e]ed|[^pb]ly|ous|less|ical|[ai]ble)$|'s$"
NOUN_PATTERN = r"(?:family|anomaly|monopoly|oligopoly|italy|sicily|chemical|variable|timetable|watershed)$"
"""The nouns that match `NON_NOUN_PATTERN`."""

ACTION_NOUN_PATTERN = r"(?:ing|ion|age)$"
IMPLEMENTATION_NOUNS = ("apparatus", "device", "devices", "system", "systems", "method", "methods")
"""An action noun before one of these is a phrase by itself, as in "image processing apparatus"."""

COUNTING_DETERMINERS = ("a", "an", "each", "one", "first", "second", "third", "another")
DEFINITE_DETERMINERS = ("the", "this", "said", "its", "their")
SINGULAR_NOUNS = ("apparatus", "medium", "memory")
"""Nouns whose regular plural is unusual or has another sense."""

VAGUE_NOUNS = frozenset(
    """activity analysis apparatus application approach area aspect assembly case change component context data
    development device effect element embodiment end evidence example factor form group impact information invention
    issue item level means member method model number object operation outcome paper part performance period plurality
    portion position practice problem process product project rate region research result role sample section set side
    site source state step structure study system task technique term time tool type unit user value way work
    """.split()  # noqa: SIM905
)
"""Nouns that name no subject by themselves, in papers, grants or patents."""
