"""The calibration of `Study.effects`, on planted corpora and on a real study with random groups.

`planted DIRECTORY` regresses the studies that findings.py has trained there, and compares with the true coefficients.
`random STUDY` assigns a study's documents to groups at random, so that every significant effect is false.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from findings import generate_corpus
from harness import print_header, print_row
from scipy.optimize import linear_sum_assignment

import topicsound as ts
from topicsound.analysis.effects.regression import ClusteredRegression
from topicsound.analysis.findings import Findings
from topicsound.options import ReportOptions

_GROUP_SIZES = (10, 30, 100, 1000)
_GROUP_COUNT = 10
_SAMPLE_SIZE = 12_000
_REPETITIONS = 40


def measure_planted_studies(directory: Path) -> dict[str, list[bool]]:
    outcomes = defaultdict(list)
    for path in sorted(directory.glob("lda-1-*")):
        *_, scenario, seed = path.name.split("-")
        planted = generate_corpus(scenario, int(seed))
        study = ts.Study(path, jobs=1)
        _, true_topics = linear_sum_assignment(-np.sqrt(study.fit().topic_word) @ np.sqrt(planted.topic_word).T)
        table = study.effects("year + C(country, reference=A)").table.filter(pl.col("term") != "Intercept")

        # The true coefficients are those of the regression of the records' expected proportions.
        metadata = planted.corpus.with_copies()[2]
        years, countries = (np.unique(metadata[name], return_inverse=True)[1] for name in ("year", "country"))
        levels = ["ABCD".index(level) for level in table["level"].drop_nulls().unique(maintain_order=True)]
        matrix = np.column_stack([np.ones(len(years)), years, countries[:, None] == levels])
        truth = np.linalg.lstsq(matrix, planted.prevalence[years, countries][:, true_topics])[0][1:].ravel()
        table = table.with_columns(is_covered=pl.lit(truth).is_between("low", "high"))
        for (term,), rows in table.partition_by("term", as_dict=True).items():
            outcomes[f"{scenario}: intervals that cover the effect of {term}"] += rows["is_covered"].to_list()
            outcomes[f"{scenario}: studies with a significant effect of {term}"].append((rows["q_value"] < 0.05).any())
    return outcomes


def measure_random_groups(study_path: Path) -> dict[str, list[bool]]:
    selected_run = ts.Study(study_path, jobs=1)._load_selected_run()
    doc_topic = Findings(selected_run, selected_run.topics, ReportOptions()).doc_topic
    rng = np.random.default_rng(0)
    rows = np.arange(_SAMPLE_SIZE)
    outcomes = defaultdict(list)
    for size in _GROUP_SIZES:
        matrix = np.column_stack([np.ones(_SAMPLE_SIZE), rows[:, None] // size == np.arange(_GROUP_COUNT)])
        regression = ClusteredRegression(matrix, rows, rows, [np.array([0]), np.arange(1, _GROUP_COUNT + 1)])
        for _ in range(_REPETITIONS):
            result = regression.fit(rng.choice(doc_topic, _SAMPLE_SIZE, replace=False))
            tests = {
                "p < 0.05 with the clustered error alone": np.abs(result.coefficients) > 1.96 * result.clustered_errors,
                "p < 0.05": result.errors.compute_p_values(result.coefficients) < 0.05,
                "joint p < 0.05": result.joint_p_values < 0.05,
            }
            for name, is_significant in tests.items():
                outcomes[f"groups of {size}: {name}"] += is_significant[1:].ravel().tolist()
    return outcomes


def main() -> None:
    measures = {"planted": measure_planted_studies, "random": measure_random_groups}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("experiment", choices=measures)
    parser.add_argument("path", type=Path)
    arguments = parser.parse_args()
    print_header(["measure", "count", "fraction"])
    for measure, values in measures[arguments.experiment](arguments.path).items():
        print_row(measure, f"{sum(values):,} of {len(values):,}", f"{np.mean(values):.1%}")


if __name__ == "__main__":
    main()
