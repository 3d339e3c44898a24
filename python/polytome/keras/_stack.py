"""A stack of layers, and its form as the engine's model."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from polytome import _native
from polytome._arrays import is_sparse, layer_weights, numeric_rows
from polytome.keras.layers import Dense, Dropout, Flatten, InputLayer, Layer, _unique_name


class Stack:
    def __init__(self, layers: Iterable[Layer] | None, name: str | None) -> None:
        self.name = name or _unique_name("sequential")
        self._layers: list[Layer] = []
        self._row_shape: tuple[int, ...] | None = None
        for layer in layers or ():
            self.add(layer)

    @property
    def layers(self) -> list[Layer]:
        return list(self._layers)

    @property
    def built(self) -> bool:
        return self._row_shape is not None

    @property
    def weights(self) -> list[np.ndarray]:
        return [array for layer in self._layers for array in layer._weights]

    @property
    def input_shape(self) -> tuple[int | None, ...]:
        return (None, *self._built_shape())

    @property
    def output_shape(self) -> tuple[int | None, ...]:
        return (None, *self._shapes()[-1])

    def add(self, layer: Layer) -> None:
        if type(layer) not in (InputLayer, Dense, Dropout, Flatten):
            raise TypeError(
                f"polytome.keras takes Input, Dense, Dropout and Flatten, not {layer!r}"
            )
        if any(other.name == layer.name for other in self._layers):
            raise ValueError(f"two layers are named {layer.name!r}")
        if isinstance(layer, InputLayer) and (self._layers or self.built):
            raise ValueError("Input must come first, and only once")
        if not self._layers and not self.built:
            self._row_shape = layer._input_shape
        if not isinstance(layer, InputLayer):
            self._layers.append(layer)
        if self.built:
            self._shapes()

    def build(self, input_shape: Sequence[int | None]) -> None:
        """Makes the weights for inputs of this shape, whose first entry is the batch."""
        if len(input_shape) < 2 or not all(input_shape[1:]):
            raise ValueError(f"build takes a shape such as (None, 784), not {input_shape}")
        self._row_shape = tuple(int(extent or 0) for extent in input_shape[1:])
        try:
            self._shapes()
        except ValueError:
            self._row_shape = None
            raise

    def get_layer(self, name: str | None = None, index: int | None = None) -> Layer:
        if (name is None) == (index is None):
            raise ValueError("get_layer takes a name or an index")
        for place, layer in enumerate(self._layers):
            if layer.name == name or index in (place, place - len(self._layers)):
                return layer
        names = [layer.name for layer in self._layers]
        raise ValueError(f"there is no layer {name or index!r}; the layers are {names}")

    def get_weights(self) -> list[np.ndarray]:
        """Copies of each Dense layer's kernel, as (inputs, units), and bias."""
        return [array.copy() for array in self.weights]

    def set_weights(self, weights: Sequence[ArrayLike]) -> None:
        if len(weights) != len(self.weights):
            raise ValueError(f"the model has {len(self.weights)} weight arrays, not {len(weights)}")
        dense = [layer for layer in self._layers if layer._weights]
        checked = [layer._checked(weights[2 * i : 2 * i + 2]) for i, layer in enumerate(dense)]
        for layer, arrays in zip(dense, checked, strict=True):
            layer._store(arrays)

    def count_params(self) -> int:
        self._built_shape()
        return sum(layer.count_params() for layer in self._layers)

    def summary(self, print_fn: Any = print) -> None:
        shapes = [str((None, *shape)) for shape in self._shapes()[1:]] if self.built else None
        rows = [("Layer (type)", "Output Shape", "Param #")] + [
            (
                f"{layer.name} ({type(layer).__name__})",
                shapes[i] if shapes else "?",
                f"{layer.count_params():,}",
            )
            for i, layer in enumerate(self._layers)
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [f"{a:<{widths[0]}}   {b:<{widths[1]}}   {c:>{widths[2]}}" for a, b, c in rows]
        rule = "-" * len(lines[0])
        total = f"{self.count_params():,}" if self.built else "0 (unbuilt)"
        for line in (
            f'Model: "{self.name}"',
            lines[0],
            rule,
            *lines[1:],
            rule,
            f"Total params: {total}",
        ):
            print_fn(line)

    def _built_shape(self) -> tuple[int, ...]:
        if self._row_shape is None:
            raise ValueError("the model is not built yet; give it an Input, or call build or fit")
        return self._row_shape

    def _shapes(self) -> list[tuple[int, ...]]:
        """Returns a row's shape before the first layer and after each. Builds unbuilt layers."""
        shapes = [self._built_shape()]
        for layer in self._layers:
            shape = shapes[-1]
            if isinstance(layer, Flatten):
                shape = (math.prod(shape),)
            elif isinstance(layer, Dense):
                if len(shape) > 1:
                    raise ValueError(
                        f"layer {layer.name!r} gets rows of shape {shape}; put Flatten before it"
                    )
                layer._build(shape[0])
                shape = (layer.units,)
            shapes.append(shape)
        return shapes

    def _rows(self, x: Any) -> Any:
        """Returns x as a dense or CSR matrix. Builds the model on first use."""
        rows = x.tocsr() if is_sparse(x) else numeric_rows(x, "x")
        if rows.ndim == 1 and self._row_shape in (None, (1,)):
            rows = rows[:, None]
        if not self.built:
            self.build(rows.shape)
        if rows.shape[1:] != self._row_shape:
            raise ValueError(f"x has shape {rows.shape}, but the model takes {self.input_shape}")
        return rows if is_sparse(rows) else rows.reshape(len(rows), -1)

    def _dense_layers(self) -> list[Dense]:
        return [layer for layer in self._layers if isinstance(layer, Dense)]

    def _depth_of(self, layer: str | int) -> int:
        """Returns the engine's index for a layer that is given by its name or index."""
        found = self.get_layer(layer) if isinstance(layer, str) else self.get_layer(index=layer)
        if not isinstance(found, Dense):
            raise ValueError(f"layer {found.name!r} is not Dense, so it has no units")
        return self._dense_layers().index(found)

    def _output_layer(self) -> Dense:
        last = self._layers[-1] if self._layers else None
        if not isinstance(last, Dense) or last.activation not in ("linear", "softmax", "sigmoid"):
            raise ValueError(
                "the last layer must be Dense, with a linear, softmax or sigmoid output"
            )
        return last

    def _engine_layers(self) -> list[_native.Layer]:
        """The output activation is left to the loss, and dropout joins the next Dense layer."""
        output = self._output_layer()
        layers, kept = [], 1.0
        for layer in self._layers:
            if isinstance(layer, Dropout):
                kept *= 1 - layer.rate
            elif isinstance(layer, Dense):
                name = "linear" if layer is output else layer.activation
                if name == "softmax":
                    raise ValueError("polytome.keras supports softmax only in the last layer")
                l2 = 2 * layer.kernel_regularizer.l2 if layer.kernel_regularizer else 0
                activation = _native.Activation[name]
                layers.append(
                    _native.Layer(len(layer.kernel), layer.units, activation, 1 - kept, l2)
                )
                kept = 1.0
        return layers

    def _take_weights(self, model: _native.Model) -> None:
        member = model.member(0)
        dense = self._dense_layers()
        for layer, pair in zip(dense, layer_weights(member.layers, member.parameters), strict=True):
            layer._store(pair)
