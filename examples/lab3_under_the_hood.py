"""Under the hood: two hidden units move four blobs to where straight lines can part them."""

import numpy as np
from sklearn.datasets import make_blobs

from polytome import keras
from polytome.keras.layers import Dense

x, y = make_blobs(100, centers=[[-5, 2], [-2, -2], [1, 2], [5, -2]], random_state=30)

keras.utils.set_random_seed(1234)
model = keras.Sequential([Dense(2, "relu", name="L1"), Dense(4, "linear", name="L2")])
model.compile(
    loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
    optimizer=keras.optimizers.Adam(0.01),
)
model.fit(x, y, epochs=200, verbose=0)

w1, b1 = model.get_layer("L1").get_weights()
w2, b2 = model.get_layer("L2").get_weights()
hidden = np.maximum(x @ w1 + b1, 0)
scores = hidden @ w2 + b2

for unit in range(2):
    (u, v), bias = w1[:, unit], b1[unit]
    print(f"hidden unit {unit} is on where {u:.2f} x0 {v:+.2f} x1 {bias:+.2f} > 0")
for label in range(4):
    a0, a1 = hidden[y == label].mean(axis=0)
    print(f"class {label} moves to about ({a0:.1f}, {a1:.1f}) in the hidden plane")
print("accuracy:", (scores.argmax(axis=1) == y).mean())
