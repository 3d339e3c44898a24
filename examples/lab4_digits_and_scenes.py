"""Digits and road scenes: multiclass, binary and multi-label networks."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from polytome import MLPClassifier, keras
from polytome.keras.layers import Dense

keras.utils.set_random_seed(1234)
accuracies = {}


def held_out_accuracy(x: np.ndarray, y: np.ndarray, output: Dense, loss: str) -> float:
    x_train, x_test, y_train, y_test = train_test_split(x, y, random_state=0)
    model = keras.Sequential([Dense(25, "relu"), Dense(15, "relu"), output])
    model.compile("adam", loss, metrics=["accuracy"])
    model.fit(x_train, y_train, epochs=60, verbose=0)
    return model.evaluate(x_test, y_test, verbose=0)[1]


pixels, digits = load_digits(return_X_y=True)
accuracies["ten digits"] = held_out_accuracy(
    pixels / 16, digits, Dense(10, "softmax"), "sparse_categorical_crossentropy"
)
accuracies["0 or 1"] = held_out_accuracy(
    pixels[digits < 2] / 16, digits[digits < 2], Dense(1, "sigmoid"), "binary_crossentropy"
)

# Generated scenes: a car, a bus and a pedestrian each add their own pattern to noise.
random = np.random.default_rng(0)
present = random.random((4000, 3)) < [0.6, 0.2, 0.4]
scenes = present @ random.normal(size=(3, 30)) + random.normal(size=(4000, 30))

accuracies["car, bus, pedestrian: one network"] = held_out_accuracy(
    scenes, present, Dense(3, "sigmoid"), "binary_crossentropy"
)
separate = MLPClassifier((25, 15), per_label=True).fit(scenes[:3000], present[:3000])
right = separate.predict(scenes[3000:]) == present[3000:]
accuracies["car, bus, pedestrian: three networks"] = right.mean()

for task, accuracy in accuracies.items():
    print(f"{accuracy:.3f}  {task}")
