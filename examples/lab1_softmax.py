"""Softmax by hand: moving one score moves every probability, and they always sum to 1."""

import numpy as np

import polytome


def show(scores: np.ndarray) -> np.ndarray:
    probabilities = polytome.softmax(scores)
    for score, probability in zip(scores, probabilities, strict=True):
        print(
            f"score {score:6.1f}   probability {probability:.4f}  {'#' * round(40 * probability)}"
        )
    print(f"the probabilities sum to {probabilities.sum():.4f}\n")
    return probabilities


before = show(np.array([1.0, 2.0, 3.0, 4.0]))
after = show(np.array([5.0, 2.0, 3.0, 4.0]))

# Only differences matter, so scores whose exponentials would overflow do no harm.
show(np.array([1001.0, 1002.0, 1003.0, 1004.0]))
