import pytest

import topicsound as ts

TYPED_FILE = '# my notes\n[[edit]]\nMerge = [1, 2]  # both pottery\n\n[[edit]]\ntopic = 1\nname = "Céramique à décor"\n'


@pytest.fixture
def path(study):
    study.choose(n_topics=8)
    return study.path / "curation.toml"


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_typed_file_applies_and_keeps_comments(study, path, encoding, newline):
    path.write_text(TYPED_FILE + "[[edit]]\nsplit = 0\n[[edit]]\ndrop = 5", encoding, newline=newline)
    assert study.fit().topic_numbers == [1, 3, 4, 6, 7, 8, 9]

    study.curate(undo=True, drop=3)

    fit = ts.Study(study.path).fit()
    assert (fit.topic_numbers, fit.names) == ([1, 4, 5, 6, 7, 8, 9], {1: "Céramique à décor"})
    assert all(text in path.read_text() for text in ("run = ", "# my notes", "# both pottery", "into = [8, 9]"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[edit]]\ntopic = 1\nname = “Pottery”", "not valid TOML.*line 3.*straight double quotes"),
        ("merge = [1, 2]", "'merge' outside an edit"),
        ("[edit]\nmerge = [1, 2]", "Begin each edit"),
        ("[[edit]]\nmerg = [1, 2]", "edit 1: It has merg; expected merge"),
        ("[[edit]]\nmerge = [1, 2]\ndrop = 3", "edit 1: It has merge and drop"),
        ("[[edit]]\ndrop = [-1]", "edit 1: .*expected an integer"),
        ("[[edit]]\ndrop = 1\n[[edit]]\ndrop = 1", r"edit 2 \(dropped topic 1\): Topic 1 has been dropped"),
        ('run = "lda-8-0/seed-0"\n[[edit]]\ndrop = 1', "not in this study"),
        ("[[edit]]\ndrop = " + "[" * 5000, "not valid TOML"),
    ],
)
def test_invalid_file_is_explained_and_can_be_reset(study, path, text, message):
    path.write_text(text)

    with pytest.raises(ts.InputError, match=message):
        study.topics()

    study.curate(reset=True)
    assert study.topics().height == 8
    assert path.with_name("curation.previous.toml").read_text() == text


def test_other_file_replaces_edits(study, path, tmp_path):
    study.curate(drop=0)
    (tmp_path / "download.toml").write_text(TYPED_FILE)

    assert list(study.curate(file=tmp_path / "download.toml")["topics"]) == [0, 1, 3, 4, 5, 6, 7]
