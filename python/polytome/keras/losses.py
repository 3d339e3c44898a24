"""The three cross-entropies. Each is computed on logits, whatever the output layer shows."""

from typing import Any, ClassVar

from polytome.keras._support import lacking, look_up, refuse_others


class Loss:
    name: ClassVar[str]
    activation: ClassVar[str]  # from_logits=False needs this output activation.

    def __init__(self, from_logits: bool = False, **others: Any) -> None:
        refuse_others(
            type(self).__name__,
            others,
            label_smoothing=0,
            axis=-1,
            ignore_class=None,
            reduction="sum_over_batch_size",
            name=...,
            dtype=None,
        )
        self.from_logits = bool(from_logits)

    def _check_output(self, activation: str) -> None:
        wanted = "linear" if self.from_logits else self.activation
        if activation != wanted:
            raise ValueError(
                f"{type(self).__name__}(from_logits={self.from_logits}) needs a {wanted} output "
                f"layer, not a {activation} one. Use a linear output with from_logits=True, or a "
                f"{self.activation} output without it."
            )


class SparseCategoricalCrossentropy(Loss):
    """For one class index per row."""

    name = "sparse_categorical_crossentropy"
    activation = "softmax"


class CategoricalCrossentropy(Loss):
    """For one-hot or soft targets."""

    name = "categorical_crossentropy"
    activation = "softmax"


class BinaryCrossentropy(Loss):
    """For a 0/1 target per output: binary or multi-label."""

    name = "binary_crossentropy"
    activation = "sigmoid"


sparse_categorical_crossentropy = SparseCategoricalCrossentropy.name
categorical_crossentropy = CategoricalCrossentropy.name
binary_crossentropy = BinaryCrossentropy.name

_BY_NAME: dict[str, type[Loss]] = {
    kind.name: kind
    for kind in (SparseCategoricalCrossentropy, CategoricalCrossentropy, BinaryCrossentropy)
}


def get(identifier: Loss | str | None) -> Loss:
    return identifier if isinstance(identifier, Loss) else look_up("loss", identifier, _BY_NAME)()


__getattr__ = lacking(__name__)
