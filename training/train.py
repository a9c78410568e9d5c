"""Train the classifier of definitions and write its weights into the package.

Usage: python -m training.train CORPUS_FOLDER
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np

from gateway.scan.classifier.model import DEFINITION_WEIGHTS, Model
from training.definitions import FOLDS, Row, passage_features, training_rows
from training.linear import Array, Bags, fit

# Shares of real tools that the classifier may flag. The rules add their own.
BLOCKED, FLAGGED = 0.00055, 0.007


class Trainer:
    def __init__(self, corpus: Path) -> None:
        self.rows = training_rows(corpus)
        self.bags = Bags(map(passage_features, self.rows))

    def where(self, test: Callable[[Row], bool]) -> Array:
        return np.array([test(row) for row in self.rows])

    def without(self, left_out: Array) -> Model:
        weights = np.array([row.weight for row in self.rows]) * ~left_out
        return fit(self.bags, self.where(lambda row: row.poisoned), weights)

    def cross_validate(self) -> tuple[list[Model], Array]:
        """A model for each fold of servers, and each row's score from the model that never saw its server."""
        folds = np.array([row.fold for row in self.rows])
        models = [self.without(folds == fold) for fold in range(FOLDS)]
        return models, np.choose(folds, [self.bags.scores(model) for model in models])

    def thresholds(self, scores: Array) -> dict[str, float]:
        real = scores[self.where(lambda row: row.real and not row.variation)]
        return {"warn_at": float(np.quantile(real, 1 - FLAGGED)), "block_at": float(np.quantile(real, 1 - BLOCKED))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds tools.jsonl.gz")
    trainer = Trainer(parser.parse_args().corpus)
    thresholds = trainer.thresholds(trainer.cross_validate()[1])
    model = trainer.without(trainer.where(lambda row: False))._replace(**thresholds)
    DEFINITION_WEIGHTS.write_bytes(model.to_bytes())
    print(f"Wrote {DEFINITION_WEIGHTS} with {thresholds}.")


if __name__ == "__main__":
    main()
