"""Under the hood: two hidden units move four blobs to where straight lines can part them."""

import matplotlib.pyplot as plt
from sklearn.datasets import make_blobs

from polytome import keras, plot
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
hidden = model.activations(x, "L1")
scores = model.predict(x)

for unit in range(2):
    (u, v), bias = w1[:, unit], b1[unit]
    print(f"hidden unit {unit} is on where {u:.2f} x0 {v:+.2f} x1 {bias:+.2f} > 0")
for label in range(4):
    a0, a1 = hidden[y == label].mean(axis=0)
    print(f"class {label} moves to about ({a0:.1f}, {a1:.1f}) in the hidden plane")
print("accuracy:", (scores.argmax(axis=1) == y).mean())

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for label, marker in enumerate("o^sD"):
    left.scatter(*x[y == label].T, marker=marker, color=plot.COLOURS[label], label=label)
left.set(title="The data", xlabel="x0", ylabel="x1")
left.legend(title="Class")
plot.decision_regions(model, x, y, ax=right).set_title("Decision regions")
plot.layer_units(model, x, y, layer="L1")
plot.layer_units(model, x, y, layer="L2")
plt.show()
