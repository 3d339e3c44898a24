"""Two ways to a softmax output: a softmax layer, or logits with softmax applied afterwards."""

import matplotlib.pyplot as plt
from sklearn.datasets import make_blobs

from polytome import keras, plot
from polytome.keras.layers import Dense

x, y = make_blobs(2000, centers=[[-5, 2], [-2, -2], [1, 2], [5, -2]], random_state=30)


def train(output: str) -> keras.Sequential:
    keras.utils.set_random_seed(1234)
    model = keras.Sequential([Dense(25, "relu"), Dense(15, "relu"), Dense(4, output)])
    model.compile(
        loss=keras.losses.SparseCategoricalCrossentropy(from_logits=output == "linear"),
        optimizer=keras.optimizers.Adam(0.001),
    )
    model.fit(x, y, epochs=10, verbose=0)
    return model


models = {output: train(output) for output in ("softmax", "linear")}
direct = models["softmax"].predict(x)
logits = models["linear"].predict(x)
from_logits = keras.ops.softmax(logits)

print("logits of the first row:", logits[0])
print("their softmax:          ", from_logits[0])
print("the softmax layer:      ", direct[0])
print("accuracy:", (direct.argmax(axis=1) == y).mean(), "and", (logits.argmax(axis=1) == y).mean())

figure, axes = plt.subplots(2, 2, figsize=(10, 8), layout="constrained")
for (output, model), (top, bottom) in zip(models.items(), axes.T, strict=True):
    plot.decision_regions(model, x, y, ax=top).set_title(f"A {output} output")
    plot.history(model, ax=bottom)
plt.show()
