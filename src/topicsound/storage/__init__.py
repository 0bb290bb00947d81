"""The files of a study. This package owns every stored key and file name."""
