"""Digits and road scenes: multiclass, binary and multi-label networks."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from polytome import MLPClassifier, keras, plot
from polytome.keras.layers import Dense

keras.utils.set_random_seed(1234)
accuracies = {}
figure, panels = plt.subplots(3, 3, figsize=(13, 11), layout="constrained")


def try_task(task: str, x: np.ndarray, y: np.ndarray, output: Dense, loss: str) -> None:
    x_train, x_test, y_train, y_test = train_test_split(x, y, random_state=0)
    model = keras.Sequential([Dense(25, "relu"), Dense(15, "relu"), output])
    model.compile("adam", loss, metrics=["accuracy"])
    model.fit(x_train, y_train, epochs=60, validation_data=(x_test, y_test), verbose=0)
    left, middle, right = panels[len(accuracies)]
    accuracies[task] = model.evaluate(x_test, y_test, verbose=0)[1]
    plot.history(model, ax=left).set_title(task)
    plot.calibration(model, x_test, y_test, ax=middle)
    if y.ndim == 1:
        plot.confusion_matrix(model, x_test, y_test, ax=right)
    else:
        plot.history(model, score="accuracy", ax=right)


pixels, digits = load_digits(return_X_y=True)
try_task("ten digits", pixels / 16, digits, Dense(10, "softmax"), "sparse_categorical_crossentropy")
try_task(
    "0 or 1",
    pixels[digits < 2] / 16,
    digits[digits < 2],
    Dense(1, "sigmoid"),
    "binary_crossentropy",
)

# Generated scenes: a car, a bus and a pedestrian each add their own pattern to noise.
random = np.random.default_rng(0)
present = random.random((4000, 3)) < [0.6, 0.2, 0.4]
scenes = present @ random.normal(size=(3, 30)) + random.normal(size=(4000, 30))

try_task(
    "car, bus, pedestrian: one network", scenes, present, Dense(3, "sigmoid"), "binary_crossentropy"
)
separate = MLPClassifier((25, 15), per_label=True).fit(scenes[:3000], present[:3000])
right = separate.predict(scenes[3000:]) == present[3000:]
accuracies["car, bus, pedestrian: three networks"] = right.mean()

for task, accuracy in accuracies.items():
    print(f"{accuracy:.3f}  {task}")

for index, ax in enumerate(plt.subplots(2, 10, figsize=(10, 2.6), layout="constrained")[1].flat):
    ax.imshow(pixels[index].reshape(8, 8), "Greys")
    ax.set(title=digits[index], xticks=[], yticks=[])
plt.show()
