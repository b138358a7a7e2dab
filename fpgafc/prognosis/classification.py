"""A classifier's scores, and the baselines that stand beside them."""

from __future__ import annotations

from typing import Any

import numpy as np


def class_scores(actual: np.ndarray, predicted: np.ndarray, classes: int) -> dict[str, Any]:
    """As in the DSAE paper, averages are weighted by class size, and MSE is of the class index."""
    confusion = np.bincount(actual * classes + predicted, minlength=classes**2)
    confusion = confusion.reshape(classes, classes)
    hits, support = np.diag(confusion), confusion.sum(axis=1)
    precision, recall = hits / np.maximum(confusion.sum(axis=0), 1), hits / np.maximum(support, 1)
    f1 = 2 * hits / np.maximum(support + confusion.sum(axis=0), 1)
    return {
        "accuracy": float(hits.sum() / len(actual)),
        "precision": float(np.average(precision, weights=support)),
        "recall": float(np.average(recall, weights=support)),
        "f1": float(np.average(f1, weights=support)),
        "mse": float(np.mean((actual - predicted) ** 2)),
        "balanced_accuracy": float(recall[support > 0].mean()),
        "confusion": confusion.tolist(),
    }


def fit_baselines(inputs: np.ndarray, classes: np.ndarray) -> dict[str, Any]:
    """The majority class and a logistic regression, as plain numbers for the model file."""
    from sklearn.linear_model import LogisticRegression

    inputs = inputs.astype(np.float64)
    mean, spread = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), 1e-9)
    fit = LogisticRegression(max_iter=2000).fit((inputs - mean) / spread, classes)
    weights, bias = fit.coef_ / spread, fit.intercept_ - fit.coef_ @ (mean / spread)
    if len(weights) == 1:  # two classes get one score, against the first
        weights, bias = np.vstack([0 * weights, weights]), np.append(0, bias)
    return {
        "majority": int(np.bincount(classes).argmax()),
        "logistic": {"weights": weights.T.tolist(), "bias": bias.tolist()},
    }


def baseline_predictions(baselines: dict[str, Any], inputs: np.ndarray) -> dict[str, np.ndarray]:
    logistic = baselines["logistic"]
    return {
        "logistic": (inputs @ np.array(logistic["weights"]) + logistic["bias"]).argmax(axis=1),
        "majority": np.full(len(inputs), baselines["majority"]),
    }
