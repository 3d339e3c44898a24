"""The peers' fastest way to train a dense network for one shuffled epoch, in float32.

Each function returns another that runs one more epoch and gives its mean loss.
"""

import itertools
import os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from common import Rows

RunEpoch = Callable[[], float]


@dataclass(frozen=True)
class Recipe:
    widths: list[int]
    batch: int
    activation: str = "relu"
    optimizer: str = "adam"
    dropout: float = 0.0
    sigmoid: bool = False  # Whether the outputs are independent.


def jax_scan(rows: Rows, recipe: Recipe, dtype: str = "float32", unroll: int = 1) -> RunEpoch:
    """`dtype` is that of the products and activations. The weights and the loss stay in float32."""
    import jax
    import jax.numpy as jnp
    import optax

    initialize = jax.nn.initializers.he_uniform()
    parameters = [
        (initialize(jax.random.key(layer), shape), jnp.zeros(shape[1]))
        for layer, shape in enumerate(itertools.pairwise(recipe.widths))
    ]
    optimizer = {
        "adam": optax.adam(1e-3, eps=1e-7),
        "adamw": optax.adamw(1e-3, eps=1e-7, weight_decay=0.01),
        "sgd": optax.sgd(1e-3, 0.9, nesterov=True),
        "rmsprop": optax.rmsprop(1e-3, eps=1e-7),
    }[recipe.optimizer]
    activation = getattr(jax.nn, recipe.activation)

    def loss(parameters, key, x, y, weights):
        parameters = jax.tree.map(lambda array: array.astype(dtype), parameters)
        for layer, (matrix, biases) in enumerate(parameters[:-1]):
            x = activation(x @ matrix + biases)
            if recipe.dropout:
                kept = jax.random.bernoulli(
                    jax.random.fold_in(key, layer), 1 - recipe.dropout, x.shape
                )
                x = jnp.where(kept, x / (1 - recipe.dropout), 0)
        logits = (x @ parameters[-1][0] + parameters[-1][1]).astype("float32")
        if recipe.sigmoid:
            losses = optax.sigmoid_binary_cross_entropy(logits, y.reshape(logits.shape)).mean(
                axis=1
            )
        else:
            losses = optax.softmax_cross_entropy_with_integer_labels(logits, y)
        return (losses if weights is None else losses * weights).mean()

    @jax.jit
    def epoch(state, data, order):
        def step(state, indices):
            parameters, moments, key = state
            key = jax.random.fold_in(key, 0) if recipe.dropout else key
            batch = jax.tree.map(lambda array: array[indices], data)
            value, gradient = jax.value_and_grad(loss)(parameters, key, *batch)
            updates, moments = optimizer.update(gradient, moments, parameters)
            return (optax.apply_updates(parameters, updates), moments, key), value

        state, losses = jax.lax.scan(step, state, order, unroll=unroll)
        return state, losses.mean()

    data = jax.tree.map(jnp.asarray, (jnp.asarray(rows.x, dtype), rows.y, rows.weights))
    state = (parameters, optimizer.init(parameters), jax.random.key(0, impl="rbg"))
    random, count = np.random.default_rng(0), len(rows.y)

    def run() -> float:
        nonlocal state
        # NumPy shuffles faster than JAX does. A scan cannot take the last, short batch.
        order = random.permutation(count)[: count // recipe.batch * recipe.batch].astype(np.int32)
        state, mean = epoch(state, data, order.reshape(-1, recipe.batch))
        return float(mean)

    return run


def pytorch(rows: Rows, recipe: Recipe) -> RunEpoch:
    import torch
    from torch import nn, optim

    activation = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid, "selu": nn.SELU}
    network = nn.Sequential()
    for shape in itertools.pairwise(recipe.widths):
        if len(network):
            network.append(activation[recipe.activation]())
            network.extend([nn.Dropout(recipe.dropout)] if recipe.dropout else [])
        network.append(nn.Linear(*shape))
    optimizer = {
        "adam": lambda weights: optim.Adam(weights, 1e-3, eps=1e-7, fused=True),
        "adamw": lambda weights: optim.AdamW(weights, 1e-3, eps=1e-7, fused=True),
        "sgd": lambda weights: optim.SGD(weights, 1e-3, 0.9, nesterov=True, fused=True),
        "rmsprop": lambda weights: optim.RMSprop(weights, 1e-3, 0.9, 1e-7, foreach=True),
    }[recipe.optimizer](network.parameters())
    x, y = torch.from_numpy(np.ascontiguousarray(rows.x, np.float32)), torch.from_numpy(rows.y)
    y = y.float().reshape(len(y), -1) if recipe.sigmoid else y.long()
    weights = None if rows.weights is None else torch.from_numpy(rows.weights)
    kind = nn.BCEWithLogitsLoss if recipe.sigmoid else nn.CrossEntropyLoss
    criterion = kind(reduction="mean" if weights is None else "none")

    def run() -> float:
        torch.set_flush_denormal(True)
        losses = []
        for indices in torch.randperm(len(y)).split(recipe.batch):
            optimizer.zero_grad()
            loss = criterion(network(x[indices]), y[indices])
            if weights is not None:
                loss = (loss.reshape(len(indices), -1) * weights[indices, None]).mean()
            loss.backward()
            optimizer.step()
            losses.append(loss.detach())
        torch.set_flush_denormal(False)
        return float(torch.stack(losses).mean())

    return run


def keras_on_jax(rows: Rows, recipe: Recipe) -> RunEpoch:
    """Only with a recipe's defaults."""
    os.environ["KERAS_BACKEND"] = "jax"
    import keras

    inputs, *hidden, outputs = recipe.widths
    layers = [keras.layers.Dense(units, "relu") for units in hidden]
    model = keras.Sequential([keras.Input([inputs]), *layers, keras.layers.Dense(outputs)])
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return lambda: model.fit(rows.x, rows.y, recipe.batch, verbose=0).history["loss"][0]


def scikit_learn(rows: Rows, recipe: Recipe) -> RunEpoch:
    """Only with a recipe's defaults."""
    from sklearn.neural_network import MLPClassifier

    model = MLPClassifier(recipe.widths[1:-1], alpha=0, batch_size=recipe.batch, epsilon=1e-7)
    return lambda: model.partial_fit(rows.x, rows.y, classes=np.arange(recipe.widths[-1])).loss_


PEERS = {"JAX": jax_scan, "PyTorch": pytorch, "Keras": keras_on_jax, "scikit-learn": scikit_learn}
