"""Lemmas, names, acronyms, labels and compounds."""

import pytest

import topicsound as ts


def read_terms(*texts, language="en", **options):
    """Read texts, check that the fitted pipeline reproduces their terms, and join the terms of each with spaces."""
    corpus = ts.read({"text": list(texts)}, language=language, min_words=1, **options)
    vocabulary = set(corpus.vocabulary)
    applied_terms = [[term for term in terms if term in vocabulary] for terms in corpus.pipeline.apply(texts)]
    assert applied_terms == corpus.token_lists()
    return [" ".join(terms) for terms in corpus.token_lists()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("deposit, deposited, depositing", "deposit deposit deposit"),
        ("unfolded, unfolds, unfolding, unfolds", "unfolds unfolds unfolds unfolds"),
        ("developed, developing, developed", "developed developed developed"),
        ("fixes, fixed, fixing, fixed", "fixed fixed fixed fixed"),
        ("signal, signalled, signaling", "signal signal signal"),
        ("prefer, preferred", "prefer prefer"),
        ("mimic, mimicked, pic, picked", "mimic mimic pic picked"),
        ("One calf and two calves", "calf calf"),
        ("hop, hopping, hope, hoping", "hop hop hope hope"),
        ("past, pasted, secret, secreted", "past pasted secret secreted"),
        ("They leave when the leaves cover each leaf", "leave leaf cover leaf"),
        ("a pre-trained and non-linear filter, or a nonlinear one", "pre-trained nonlinear filter nonlinear"),
    ],
)
def test_english_inflections_share_a_term_that_occurs(text, expected):
    assert read_terms(text) == [expected]


def test_pipeline_maps_unseen_inflections_to_corpus_terms():
    pipeline = ts.read({"text": ["They develop the kilns"]}, language="en").pipeline
    assert pipeline.apply(["We developed a kiln with GPUs for iOS"]) == [["develop", "kilns", "gpu", "ios"]]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("pt", "A disputa e as disputas fazem disputar", "disputa disputa disputar"),
        ("pt", "A professora e as professoras querem professorar", "professora professora professorar"),
        ("de", "Das Dach der Schule und die Dächer, um zu schulen", "dach schule dach schulen"),
        ("de", "Die Maler*innen und die Maler:innen sind Maler", "maler maler maler"),
        ("de", "Die MalerInnen und die Maler(innen) sind Maler", "maler maler maler"),
    ],
)
def test_nouns_are_not_merged_with_verbs(language, text, expected):
    terms = read_terms(text, language=language)[0].split()
    assert [term for term in terms if term in expected.split()] == expected.split()
    assert "innen" not in terms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("An ad for the AdS metric", "ad ads metric"),
        ("The GAN and the GANs, a ResNet and the ResNets", "gan gan resnet resnet"),
        ("The aid for AIDS and AIDS, with hearing aids", "aid aids aids hearing aid"),
        ("The wale of a boat from Wales would mar the view of Mars", "wale boat wales mar view mars"),
        ("Trade in Ancient Greek Harbours. The harbour was large", "trade ancient greek harbour harbour large"),
        ("A coin of the Romans was like any Roman coin", "coin roman roman coin"),
    ],
)
def test_names_are_not_stripped_as_plurals(text, expected):
    assert read_terms(text) == [expected]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "KILNS WERE FIRED FROM 1850 WITH 12 STOKERS", "kilns fired stokers"),
        ("en", "The kiln was NOT hot", "kiln hot"),
        ("en", "Potters who visit the WHO told us. POTTERS WHO VISIT", "potters visit who told potters visit"),
        ("fr", "LE FOUR ETAIT CHAUD", "four chaud"),
        ("de", "OEFEN FUER ZIEGEL", "oefen ziegel"),
        ("tr", "FIRIN İÇİN", "firin"),
    ],
)
def test_function_words_are_removed_in_uppercase(language, text, expected):
    assert read_terms(text, language=language) == [expected]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Screening for influenza A or for influenza B", "screening influenza_a influenza_b"),
        ("Donors with hepatitis B and C", "donors hepatitis_b hepatitis_c"),
        ("A cell among the T and B cell lines", "cell t_cell b_cell lines"),
        ("Errors of type 1 and 2 in 40 trials", "errors type_1 type_2 trials"),
        ("The yield of reactor K, unlike that of reactor M", "yield reactor_k reactor_m"),
        ("Intake of vitamin A, C, and K", "intake vitamin_a vitamin_c vitamin_k"),
        ("Ulcers of grades 1, 2 and 3", "ulcers grades_1 grades_2 grades_3"),
        ("Fibres of type I and II", "fibres type_i type_ii"),
        ("The complex I, unlike the complex III", "complex_i complex_iii"),
        ("In cohort A and in cohort B. Ages differ", "cohort_a cohort_b ages differ"),
        ("Letters of Mary A. Reed to Mary K. Stone, and potters I met", "letters mary reed mary stone potters met"),
        ("For this type a stage 2.5 metres high", "type stage metres high"),
    ],
)
def test_labels_stay_with_their_head_words(text, expected):
    assert read_terms(text) == [expected]


def test_acronym_shares_term_with_plural_and_long_form():
    texts = ["A solid oxide cell (SOC) cracks", "The SOCs of the boat", "Each solid oxide cell"]
    term = "solid_oxide_cell"
    assert read_terms(*texts) == [f"{term} {term} cracks", f"{term} boat", term]
    assert read_terms(*texts, phrases=False)[1] == "soc boat"
    assert read_terms(*texts, synonyms={"solid oxide cell": "SOC"})[1:] == ["soc boat", "soc"]


def test_ambiguous_acronym_takes_long_form_of_its_document():
    texts = ["The tidal range (TR) and the TR", "TR (tree ring) and the TR", "Only the TR"]
    assert read_terms(*texts) == [" ".join(["tidal_range"] * 3), " ".join(["tree_ring"] * 3), "tr"]


def test_acronym_does_not_replace_lowercase_homograph():
    texts = ["The mean annual precipitation (MAP) of a map", "The MAP on the map"]
    assert read_terms(*texts)[1] == "mean_annual_precipitation map"


def test_acronym_does_not_replace_unit_symbol():
    assert read_terms("The mortar layer (ML) is thin", "The ML has 5 mL")[1] == "mortar_layer ml"


@pytest.mark.parametrize(
    ("definition", "expected"),
    [("A wood-fired kiln (WK)", "wood_fired_kiln"), ("A walled kiln [WK]", "walled_kiln")],
)
def test_acronym_is_defined_by_compound_or_in_brackets(definition, expected):
    assert read_terms(definition, "The WK")[1] == expected


def test_hyphenated_plural_shares_term_with_open_spelling():
    assert read_terms("The B-cells", "A B cell") == ["b-cells", "b-cells"]


def test_compounds_with_function_words_stay_whole():
    texts = ["A near-surface layer and its trade-offs", "The near surface trade-off in quality of life"]
    assert read_terms(*texts) == ["near-surface layer trade-off", "near-surface trade-off quality_of_life"]
    assert read_terms(*texts, stop_words=["near-surface"])[0] == "layer trade-off"
    assert read_terms(*texts, synonyms={"near-surface": "shallow"})[0] == "shallow layer trade-off"


def test_rare_compound_keeps_its_content_word():
    assert read_terms("A kiln-like oven", "The kiln and the oven", min_docs=2) == ["kiln oven", "kiln oven"]


def test_associated_words_are_linked_across_of(records):
    texts = [f"{text} It has an angle of repose." for text in records["abstract"][:10]]
    assert "angle_of_repose" in ts.read({"text": [*texts, *records["abstract"][10:]]}).vocabulary
