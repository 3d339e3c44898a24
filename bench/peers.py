"""The peers' fastest way to train a dense network for one shuffled epoch with Adam, in float32.

Each function returns another that runs one more epoch and gives its mean loss.
"""

import itertools
import os
from collections.abc import Callable

import numpy as np
from common import Rows

RunEpoch = Callable[[], float]


def jax_scan(rows: Rows, widths: list[int], batch: int) -> RunEpoch:
    import jax
    import jax.numpy as jnp
    import optax

    initialize = jax.nn.initializers.he_uniform()
    parameters = [
        (initialize(jax.random.key(layer), shape), jnp.zeros(shape[1]))
        for layer, shape in enumerate(itertools.pairwise(widths))
    ]
    adam = optax.adam(1e-3, eps=1e-7)

    def loss(parameters, x, y):
        for weights, biases in parameters[:-1]:
            x = jax.nn.relu(x @ weights + biases)
        logits = x @ parameters[-1][0] + parameters[-1][1]
        return optax.softmax_cross_entropy_with_integer_labels(logits, y).mean()

    @jax.jit
    def epoch(state, x, y, order):
        def step(state, indices):
            parameters, moments = state
            value, gradient = jax.value_and_grad(loss)(parameters, x[indices], y[indices])
            updates, moments = adam.update(gradient, moments)
            return (optax.apply_updates(parameters, updates), moments), value

        state, losses = jax.lax.scan(step, state, order)
        return state, losses.mean()

    x, y = jnp.asarray(rows.x), jnp.asarray(rows.y)
    state = (parameters, adam.init(parameters))
    random = np.random.default_rng(0)

    def run() -> float:
        nonlocal state
        # NumPy shuffles faster than JAX does. A scan cannot take the last, short batch.
        order = random.permutation(len(y))[: len(y) // batch * batch].astype(np.int32)
        state, mean = epoch(state, x, y, order.reshape(-1, batch))
        return float(mean)

    return run


def pytorch(rows: Rows, widths: list[int], batch: int) -> RunEpoch:
    import torch

    layers = []
    for shape in itertools.pairwise(widths):
        layers += [torch.nn.Linear(*shape), torch.nn.ReLU()]
    network = torch.nn.Sequential(*layers[:-1])
    adam = torch.optim.Adam(network.parameters(), 1e-3, eps=1e-7, fused=True)
    x, y = torch.from_numpy(rows.x), torch.from_numpy(rows.y).long()

    def run() -> float:
        torch.set_flush_denormal(True)
        losses = []
        for indices in torch.randperm(len(y)).split(batch):
            adam.zero_grad()
            loss = torch.nn.functional.cross_entropy(network(x[indices]), y[indices])
            loss.backward()
            adam.step()
            losses.append(loss.detach())
        torch.set_flush_denormal(False)
        return float(torch.stack(losses).mean())

    return run


def keras_on_jax(rows: Rows, widths: list[int], batch: int) -> RunEpoch:
    os.environ["KERAS_BACKEND"] = "jax"
    import keras

    hidden = [keras.layers.Dense(units, "relu") for units in widths[1:-1]]
    model = keras.Sequential([keras.Input(widths[:1]), *hidden, keras.layers.Dense(widths[-1])])
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return lambda: model.fit(rows.x, rows.y, batch, verbose=0).history["loss"][0]


def scikit_learn(rows: Rows, widths: list[int], batch: int) -> RunEpoch:
    from sklearn.neural_network import MLPClassifier

    model = MLPClassifier(widths[1:-1], alpha=0, batch_size=batch, epsilon=1e-7)
    return lambda: model.partial_fit(rows.x, rows.y, classes=np.arange(widths[-1])).loss_


PEERS = {"JAX": jax_scan, "PyTorch": pytorch, "Keras": keras_on_jax, "scikit-learn": scikit_learn}
