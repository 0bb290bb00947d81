"""Removal of markup and boilerplate."""

import time

import polars as pl
import pytest

import topicsound as ts
from topicsound.text.boilerplate import has_text
from topicsound.text.cleaning import clean_texts

TEXT = "We date the oak beams of a wreck."


def preprocess_text(text):
    return " ".join(ts.read({"text": [text]}, language="none").token_lists()[0])


@pytest.mark.parametrize(
    "template",
    [
        "{} © 2020 Example Press B.V. All rights reserved.",
        "{} (C) 2016 The Authors. Published by Example Ltd.",
        "{} Crown Copyright (c) 2015 Published by Example Ltd.",
        "{} Copyright 2013 Example & Sons, Ltd.",
        "{}© The Author(s) 2019.",
        "{} (PsycInfo Database Record (c) 2021 APA, all rights reserved).",
        "{} This article is protected by copyright. All rights reserved.",
        "© 2015 Example B.V.{}",
        "© 2015 Example Ltd. All rights reserved. {}",
        "© 2016, Example Society of London. {}",
        "© 2016 Example Ltd {}",
        "© 2016 Example Chemical Society {}",
        "© 2016 by the authors. Licensee Example, Basel, Switzerland. {}",
        "{} © 2016 Società di esempio.",
        "{} (c) 2016 Example Periodicals, Inc. Am J Ex Stud 12:3-4, 2016.",
        "{} © 2021 Example SAS. Tous droits réservés.",
        "{} © Author(s) 2020. Re-use permitted under CC BY. No commercial re-use. Published by Example.",
        "{} This is an open access article under the CC BY 4.0 license (https://example.org/by/4.0/).",
        "{}\n© photo by a passer-by / Example Agency\n",
        "{} [ABSTRACT FROM AUTHOR]\nCopyright of Wreck Notes is the property of Keel & Sons, Inc. and its content may "
        "not be shared. However, users may print one page. This abstract may be abridged. No warranty is given.",
        "Copyright of Wreck Notes is the property of Keel and its content may not be shared. {}",
        "{} (ABSTRACT TRUNCATED AT 250 WORDS)",
        "{}<br/><br/>This award reflects NSF's statutory mission and was found worthy of support.",
        "{}This award reflects NSF’s statutory\nmission and was found worthy of support",
        "This award is funded under the American Recovery and Reinvestment Act of 2009 (Public Law 111-5). {}",
        "{} This work was supported by the Example Foundation under Grant No. 12.",
        "{} This material is based upon work supported by the Example Foundation under Award No. 12.",
        "{} (Funded by the Example Trust and others.)",
        "{} Supported by Example grant X12.",
        "{} The funder had no role in the design of the study.",
        "{} This study received no external funding.",
        "{} Reprinted with permission from Example Press.",
        "{} [Copyright &y& Example]",
        "Synthesis and applications: {}",
        "DESCRIPTION provided by applicant {}",
        "Description: (Adapted from the Investigator's Abstract) {} (End of Abstract)",
        "[Objective] {}",
        "Abstract—{}",
        "Abstract: Purpose - {}",
        "<h4>Background</h4>{}",
        "Design/methodology/approach – {}",
        "BACKGROUND AND AIMS: {}",
        "Materials and methods: {}",
        "RESULTS {}",
        "Abstract {}",
        "PROJECT NARRATIVE{}",
        "Project Summary/Abstract: {}",
        "DESCRIPTION (provided by applicant): [unreadable] {}",
        '<jats:title>Overview</jats:title><p class="a">{}</p>',
        "&amp;lt;p&amp;gt;{}&nbsp;<script>var x;</script>",
        "{} https://example.org/a_b. someone@example.org",
        r"\textbf{{{}}} $\alpha + x^2$ \cite{{elm}}",
        "{}\n function play(id) {{ start(id); }}",
    ],
)
def test_read_removes_markup_and_boilerplate(template):
    assert preprocess_text(template.format(TEXT)) == preprocess_text(TEXT)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("If p<0.05 and n>30, or a<b and b>c, stop", "if and or and stop"),
        ("It cost $5 million and then $10 more", "it cost million and then more"),
        ('CO<sub>2</sub> or CO$_2$ by M\\"{u}ller', "co2 or co2 by müller"),
        ("Abstract algebra results in proofs", "abstract algebra results in proofs"),
        ("Copyright law changed. Copyright holders won.", "copyright law changed copyright holders won"),
        ("We took (a) ten, (b) six and (c) 2000 cores", "we took ten six and cores"),
        ("Using Tool© we count", "using tool we count"),
        ("AI, 3-D and X-ray; pre-trained end-to-end COVID-19", "ai 3-d and x-ray pre-trained end-to-end covid-19"),
    ],
)
def test_read_keeps_text_that_resembles_markup_or_boilerplate(text, expected):
    assert preprocess_text(text) == expected


@pytest.mark.parametrize("delimiter", [": ", ":", ". ", ".- ", " - ", "-", "—", " – ", "--", "\n", " ", ""])
@pytest.mark.parametrize("change_case", [str, str.upper])
def test_clean_texts_removes_section_labels_with_any_delimiter(delimiter, change_case):
    sentence_by_label = {
        "Objective": "Oak beams are dated.",
        "Approach": "Rings were counted.",
        "Main results": "Most trees fell in winter.",
        "Significance": "Ships were built quickly.",
    }
    text = " ".join(change_case(label) + delimiter + sentence for label, sentence in sentence_by_label.items())
    assert clean_texts(pl.Series([text]))[0].split() == " ".join(sentence_by_label.values()).split()


@pytest.mark.parametrize(
    "text",
    [
        "Rents rose to US$70 a week in Lima and to R$ 90 in Recife.",
        "Coal cost 30$/ton for smelters but 20$/ton for kilns.",
        "We read ten almanacs. Published by Dutch guilds, they list the tides.",
        "We saw (a) 1980 Rhine floods, (b) 1990 Elbe floods and (c) 2000 Oder pollution by mines. Eels fled.",
        "We saw (a) 1980 Rhine, (b) 1990 Elbe and (c) 2000 Oder.",
        "Maps that bear the © sign cost more. Atlases do not.",
        "Maps were sold. Copyright 1976 reforms raised their prices. Atlases followed.",
        "All rights reserved to the provinces are listed in the treaty.",
        "The views were mapped. This study was supported by interviews with shepherds.",
        "The views expressed by pilots do not necessarily reflect the rules of the port.",
        "This project has received funding from shipowners who fear wrecks.",
        "The content is solely the responsibility of carriers under the treaty.",
        "A quay was built. Funded by tolls, it opened in May. Supported by Oak Piles.",
        "A description (taken from a monk's diary) dates the flood.",
        "Abstract Meaning Representation encodes sentences as graphs.",
        "Abstract Expressionism began in New York.",
        "Context-Aware routing saves fuel. Importance Sampling reduces variance. DesignBench tests both.",
        "We report the following\nresults: oak outlasts elm.",
        "Results - which surprised us - favour oak.",
        "The detector has a higher mAP@0.5 and pass@1.The rest is equal.",
        "We define a loop.\nIt calls function step(x) { x } until the ship stops.",
    ],
)
def test_clean_texts_keeps_prose(text):
    assert clean_texts(pl.Series([text]))[0] == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"We call it $\textit{ring drift}$ in $O(n \log n)$ steps", "We call it ring drift in steps"),
        (r"Oak decays.\nElm has input\output ports", "Oak decays. Elm has input output ports"),
        ("The ship <<Vasa>> sank", "The ship «Vasa» sank"),
        ("见https://example.org/a我们研究木材", "见 , 我们研究木材"),
        ("Oak floats. © 2015 Example Ltd. Elm sinks. Ash burns.", "Oak floats. Elm sinks. Ash burns."),
        ("© 2015 Example Ltd. Users may print less on oak.", "Users may print less on oak."),
        ("© 2015 Example Ltd. WE DATE THE OAK BEAMS OF A WRECK.", "WE DATE THE OAK BEAMS OF A WRECK."),
    ],
)
def test_clean_texts_keeps_prose_next_to_removed_text(text, expected):
    assert clean_texts(pl.Series([text]))[0].split() == expected.split()


def test_read_keeps_text_after_interior_copyright_notice():
    assert preprocess_text(f"A title. © 2015 Example Ltd. {TEXT * 20}") == f"title {preprocess_text(TEXT * 20)}"


@pytest.mark.parametrize("prefix", ["Results: $ ", "Aims: x. Results", "Copyright of"])
@pytest.mark.parametrize("unit", ["\n", " ", "A", "© ", "Results. ", "$a "])
def test_clean_texts_is_fast_on_repetitive_text(prefix, unit):
    start_time = time.process_time()
    clean_texts(pl.Series([prefix + unit * 50_000]))
    assert time.process_time() - start_time < 5


def test_has_text_rejects_placeholders():
    placeholders = ["[No abstract available]", " N/A ", "Abstract not available.", "No Abstract", "", None, "-"]
    assert not has_text(pl.Series(placeholders)).any()
    assert has_text(pl.Series(["No abstract art sold", "None of it burned"])).all()


def test_read_removes_repeated_lines(records):
    scraped_records = records.with_columns(abstract="Share this page\n" + pl.col("abstract") + "\nMore From Us")
    corpus = ts.read(scraped_records.filter(pl.int_range(pl.len()) < 200), max_share=1)
    assert corpus.fingerprint == ts.read(records[:200], max_share=1).fingerprint
    assert corpus.pipeline.apply(["Share this page\ngalaxy"]) == [["galaxy"]]
