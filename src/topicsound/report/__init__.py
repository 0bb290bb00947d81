"""The HTML report. It only formats: every score and estimate comes from `topicsound.analysis` or the study's scores."""
