"""Fits a linear model to texts that are labelled as a whole, though an attack lies in only one of their passages."""

from array import array
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, diags
from sklearn.svm import LinearSVC

from gateway.scan.classifier.features import CLASS_FEATURES, TABLE_SIZE, damping
from gateway.scan.classifier.model import Model

Array = Any
NO_PASSAGE = -9.0
_ROUNDS = 3
_NEGATIVES_A_ROUND = 6000
_REGULARISATION = 2.5
# A false alarm costs far more than a miss.
_ATTACK_WEIGHT = 0.15
# Classes are coarse, and their many combinations would drown out the words.
_CLASS_SCALE = 0.5
_NEARLY_WORST = 0.4


class Bags:
    """Each text's passages, as rows of one matrix."""

    def __init__(self, texts: Iterable[Iterable[Collection[int]]]) -> None:
        columns, lengths, owners = array("i"), [], []
        self.count = 0
        for passages in texts:
            for features in passages:
                columns.extend(features)
                lengths.append(len(features))
                owners.append(self.count)
            self.count += 1
        values = np.repeat(np.array([damping(length) for length in lengths], dtype=np.float32), lengths)
        starts = np.cumsum([0, *lengths]).astype(np.int32)
        self.matrix = csr_matrix((values, np.array(columns), starts), shape=(len(lengths), TABLE_SIZE))
        self.owners = np.array(owners)
        fingerprints = self.matrix @ np.random.default_rng(0).random(TABLE_SIZE)
        self.identities = np.unique(fingerprints.round(9), return_inverse=True)[1]

    def scores(self, model: Model) -> Array:
        """Each text's highest score."""
        return self.highest(self.matrix @ np.array(model.weights, dtype=np.float32) * model.scale + model.bias)

    def highest(self, scores: Array) -> Array:
        highest = np.full(self.count, NO_PASSAGE)
        np.maximum.at(highest, self.owners, scores)
        return highest


def fit(bags: Bags, attacks: Array, weights: Array) -> Model:
    """Texts of weight 0 are left out. Each round takes every attack's worst passages and more hard honest ones."""
    used = weights[bags.owners] > 0
    in_attack = used & attacks[bags.owners]
    honest = np.flatnonzero(used & ~in_attack)
    honest = honest[np.unique(bags.identities[honest], return_index=True)[1]]
    negatives = np.random.default_rng(0).permutation(honest)[: 2 * _NEGATIVES_A_ROUND]
    positives = np.flatnonzero(in_attack)
    for _ in range(_ROUNDS):
        table, bias = _separate(bags, positives, negatives, weights)
        scores = bags.matrix @ table + bias
        positives = np.flatnonzero(in_attack & (scores >= bags.highest(scores)[bags.owners] - _NEARLY_WORST))
        negatives = np.union1d(negatives, honest[np.argsort(-scores[honest])[:_NEGATIVES_A_ROUND]])
    table, bias = _separate(bags, positives, negatives, weights)
    scale = float(np.abs(table).max()) / 127
    return Model(bias, scale, 0, 0, memoryview(np.round(table / scale).astype(np.int8).tobytes()).cast("b"))


def _separate(bags: Bags, positives: Array, negatives: Array, weights: Array) -> tuple[Array, float]:
    rows = np.concatenate([positives, negatives])
    labels = np.arange(len(rows)) < len(positives)
    owners = bags.owners[rows]
    shares = np.where(labels, _ATTACK_WEIGHT / np.bincount(owners)[owners], 1) * weights[owners]
    matrix = bags.matrix[rows]
    columns = np.flatnonzero(np.bincount(matrix.indices, minlength=TABLE_SIZE) > 1)
    machine = LinearSVC(C=_REGULARISATION, dual=True, tol=0.05, random_state=0)
    matrix = matrix[:, columns]
    # A feature that leans to one side may take weight more cheaply (Wang and Manning's NBSVM).
    for_attack, for_honest = ((matrix > 0).T @ (shares * side) + 1 for side in (labels, ~labels))
    leaning = np.abs(np.log(for_attack / for_attack.sum() * for_honest.sum() / for_honest)) ** 0.5
    leaning[columns < CLASS_FEATURES] *= _CLASS_SCALE
    machine.fit(matrix @ diags(leaning), labels, sample_weight=shares)
    table = np.zeros(TABLE_SIZE, dtype=np.float32)
    table[columns] = machine.coef_[0] * leaning
    return table, float(machine.intercept_[0])
