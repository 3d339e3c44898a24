"""Softmax by hand: moving one score moves every probability, and they always sum to 1."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.widgets import Slider

import polytome

# Only differences matter, so scores whose exponentials would overflow do no harm.
for scores in ([1.0, 2.0, 3.0, 4.0], [5.0, 2.0, 3.0, 4.0], [1001.0, 1002.0, 1003.0, 1004.0]):
    print(scores, "->", polytome.softmax(scores).round(4))

figure, axes = plt.subplot_mosaic(
    [["z", "a"], ["0", "0"], ["1", "1"], ["2", "2"], ["3", "3"]],
    height_ratios=[12, 1, 1, 1, 1],
    layout="constrained",
)
axes["z"].set(xlabel="Class", ylabel="Score", ylim=(-5, 5))
axes["a"].set(xlabel="Class", ylabel="Probability", ylim=(0, 1))
score_bars, probability_bars = (axes[key].bar(list("0123"), 0, color="#0072b2") for key in "za")
sliders = [Slider(axes[str(j)], f"Score {j}", -5, 5, valinit=j + 1) for j in range(4)]


def redraw(_: float = 0) -> None:
    scores = np.array([slider.val for slider in sliders], float)
    for bars, heights in ((score_bars, scores), (probability_bars, polytome.softmax(scores))):
        for bar, height in zip(bars, heights, strict=True):
            bar.set_height(height)
    figure.canvas.draw_idle()


for slider in sliders:
    slider.on_changed(redraw)
redraw()
plt.show()
