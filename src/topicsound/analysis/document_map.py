"""The map of the documents. Each topic is a disc that is evenly filled with the documents in which it is largest."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound._internal.norms import normalize_l2
from topicsound.analysis.layout import compute_isomap_layout, compute_repulsion
from topicsound.analysis.topics import compute_topic_similarities
from topicsound.models.fit import Fit
from topicsound.text.ragged import compute_offsets

# Distances between discs are relative to the mean radius.
_TOPIC_GAP = 0.1
_THEME_GAP = 0.7
_THEME_RADIUS_FACTOR = 1.5  # relative to a disc with the area of the theme's topics
_PACKING_ITERATIONS = 200
_THEME_ATTRACTION = 0.08
_CENTRE_ATTRACTION = 0.025

_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_MAX_FEATURE_COUNT = 48
_POWER_ITERATIONS = 3


def compute_document_map(fit: Fit, theme_indices: NDArray[np.int64]) -> NDArray[np.float32]:
    """Position the documents in the unit square, with shape (documents, 2).

    A document lies in the disc of its largest topic, among documents with similar proportions. The discs of a theme
    are adjacent. The density is the same in every disc, and no two documents coincide.
    """
    topics, discs, sizes = np.unique(fit.doc_topic.argmax(axis=1), return_inverse=True, return_counts=True)
    radii = np.sqrt(sizes) / np.sqrt(sizes).mean()
    similarities = compute_topic_similarities(fit)[np.ix_(topics, topics)]
    centres = _position_discs(similarities, radii, np.unique(np.asarray(theme_indices)[topics], return_inverse=True)[1])

    order = np.argsort(discs, kind="stable")
    discs = discs[order]
    ranks = np.arange(len(order)) - compute_offsets(sizes)[discs]
    distances = radii[discs] * np.sqrt((ranks + 0.5) / sizes[discs])  # Vogel's spiral
    angles = ranks * _GOLDEN_ANGLE
    points = centres[discs] + distances[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])

    features = np.sqrt(fit.doc_topic, dtype=np.float32)[order]
    topic_positions = np.zeros((features.shape[1], 2))
    topic_positions[topics] = centres
    targets = (fit.doc_topic @ topic_positions)[order]
    document_order, point_order = _match_by_bisection(_reduce_features(features), targets, points, sizes)
    coordinates = np.empty_like(points)
    coordinates[order[document_order]] = points[point_order]
    low, high = points.min(axis=0), points.max(axis=0)
    return (0.5 + (coordinates - (low + high) / 2) / max((high - low).max(), 1e-9)).clip(0, 1).astype(np.float32)


def _position_discs(
    similarities: NDArray[np.float64], radii: NDArray[np.float64], themes: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Pack the themes as circles, start each topic in its theme's circle, and then pack the topics."""
    weights = np.eye(themes.max() + 1)[themes].T * radii**2
    theme_radii = _THEME_RADIUS_FACTOR * np.sqrt(weights.sum(axis=1))
    weights /= weights.sum(axis=1, keepdims=True)
    theme_similarities = weights @ similarities @ weights.T
    norms = np.sqrt(theme_similarities.diagonal().clip(1e-12))
    theme_layout = compute_isomap_layout(theme_similarities / np.outer(norms, norms))
    theme_layout *= np.linalg.norm(theme_radii) / theme_layout.std(axis=0).clip(1e-3)
    theme_centres = _pack_circles(theme_layout, theme_radii[:, None] + theme_radii, np.eye(len(norms)))

    # A topic starts on the side of its theme that faces the topics that resemble it.
    attractions = similarities.clip(0) ** 2
    pulls = attractions @ theme_centres[themes] - attractions.sum(axis=1, keepdims=True) * theme_centres[themes]
    positions = theme_centres[themes] + normalize_l2(pulls - (weights @ pulls)[themes]) * theme_radii[themes, None] / 2
    gaps = np.where(themes[:, None] == themes, _TOPIC_GAP, _THEME_GAP)
    return _pack_circles(positions, radii[:, None] + radii + gaps, weights[themes])


def _pack_circles(
    positions: NDArray[np.float64], min_distances: NDArray[np.float64], group_weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Attract each circle to the origin and to its group's centre, which is ``group_weights @ positions``.

    The attraction decays to 0, so that the last iterations only remove overlaps.
    """
    positions = positions + np.random.default_rng(0).normal(0, 0.01, positions.shape)  # separates coincident points
    for strength in np.linspace(1, -0.3, _PACKING_ITERATIONS).clip(0):
        group_centres = group_weights @ positions
        positions += strength * (_THEME_ATTRACTION * (group_centres - positions) - _CENTRE_ATTRACTION * group_centres)
        positions += compute_repulsion(positions, min_distances)
    return positions


def _reduce_features(features: NDArray[np.float32]) -> NDArray[np.float32]:
    """Apply a random projection, which preserves distances approximately, if there are many topics."""
    if features.shape[1] <= _MAX_FEATURE_COUNT:
        return features
    projection, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(features.shape[1], _MAX_FEATURE_COUNT)))
    return features @ projection.astype(np.float32)


def _match_by_bisection(
    features: NDArray[np.float32], targets: NDArray[np.float64], points: NDArray[np.float64], sizes: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Match documents to points within consecutive groups with these `sizes`, and return both in matching order.

    Each step halves every group: its documents along the principal axis of their `features`, and its points along
    their longer side. The halves are paired so that the documents are nearer to their `targets`.
    """
    rows = np.arange(len(points))
    document_order = point_order = np.arange(len(points))
    while sizes.max() > 1:
        groups = np.repeat(np.arange(len(sizes)), sizes)
        averaging = sparse.csr_array((1 / sizes[groups].astype(np.float32), rows, compute_offsets(sizes)))
        group_points = points[point_order]
        axes = (averaging @ (group_points - (averaging @ group_points)[groups]) ** 2).argmax(axis=1)[groups]
        deviations = features[document_order]
        deviations -= (averaging @ deviations)[groups]
        scores = targets[document_order, axes].astype(np.float32)  # the power method preserves the sign of its start
        scores -= (averaging @ scores)[groups]
        for _ in range(_POWER_ITERATIONS):
            directions = sparse.csr_array((scores, averaging.indices, averaging.indptr)) @ deviations
            directions /= np.abs(directions).max(axis=1, keepdims=True).clip(1e-30)
            scores = np.einsum("df,df->d", deviations, directions[groups])
        document_order = document_order[np.lexsort((scores, groups))]
        point_order = point_order[np.lexsort((group_points[rows, axes], groups))]
        sizes = np.column_stack([sizes // 2, sizes - sizes // 2]).ravel()
        sizes = sizes[sizes > 0]
    return document_order, point_order
