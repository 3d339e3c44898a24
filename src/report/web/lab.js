// This script draws the lab's five lessons.

const CLASSES = range(4);
const NAMES = CLASSES.map((j) => `Class ${j}`);
const PROBABILITY = { min: 0, max: 1 };

// The naive and the stable softmax both round every step to float32, as a network does.
const single = Math.fround;

function naiveSoftmax(scores) {
  const exponentials = scores.map((z) => single(Math.exp(z)));
  const total = single(sum(exponentials));
  return exponentials.map((e) => single(e / total));
}

function softmax(scores) {
  return naiveSoftmax(scores.map((z) => z - Math.max(...scores)));
}

function stableLoss(scores, truth) {
  const largest = Math.max(...scores);
  const rest = scores.filter((_, j) => j !== scores.indexOf(largest));
  return largest - scores[truth] + Math.log1p(sum(rest.map((z) => Math.exp(z - largest))));
}

function showSoftmax(scores, truth) {
  const probabilities = softmax(scores);
  const exponentials = scores.map(Math.exp);
  byId("softmax-table").replaceChildren(table("Scores and probabilities", ["", "Score z", "exp(z)", "Probability a"], [
    ...CLASSES.map((j) => [NAMES[j], scores[j].toFixed(1), exponentials[j].toFixed(2),
      element("span", { class: "probability" }, probabilities[j].toFixed(4))]),
    ["Sum", "", sum(exponentials).toFixed(2), sum(probabilities).toFixed(4)],
  ]));
  const bars = { type: "bar", labels: NAMES, x: axis("Class"), y: axis("Probability", PROBABILITY) };
  draw("softmax-chart", "The four probabilities", { ...bars, datasets: [{ data: probabilities, backgroundColor: COLOURS }], plugins: NO_LEGEND });

  const loss = stableLoss(scores, truth);
  const curve = range(120).map((i) => Math.exp(-12 * (i / 119) ** 2)).map((a) => ({ x: a, y: -Math.log(a) }));
  byId("loss").value = loss.toFixed(4);
  draw("loss-chart", "The loss falls from infinity to 0 as the probability rises to 1", {
    datasets: [
      { label: `These scores, if class ${truth} is true`, data: [{ x: probabilities[truth], y: loss }], ...styleOf(truth), pointRadius: 8, clip: 10 },
      { label: "−log a", data: curve, ...LINE, borderColor: "#333333", pointStyle: "line" },
    ],
    x: axis("Probability a of the true class", PROBABILITY),
    y: axis("Loss", { min: 0, max: Math.max(6, Math.ceil(loss)) }),
  });

  const sigmoids = scores.map((z) => 1 / (1 + Math.exp(-z)));
  byId("sigmoid-sum").value = sum(sigmoids).toFixed(2);
  draw("sigmoid-chart", "Softmax beside independent sigmoids", {
    ...bars,
    datasets: [
      { label: "Softmax", data: probabilities, backgroundColor: "#333333", pointStyle: "rect" },
      { label: "Sigmoids", data: sigmoids, backgroundColor: "#c5ccd4", pointStyle: "rect" },
    ],
  });
}

function showStability(scores, truth) {
  const shift = byId("shift").valueAsNumber;
  const shifted = scores.map((z) => z + shift);
  const [naive, stable] = [naiveSoftmax(shifted), softmax(shifted)];
  const pair = (got, right) => [
    element("span", { class: Math.abs(got - right) < 1e-4 ? "" : "wrong" }, got.toFixed(4)), right.toFixed(4)];
  byId("shift-value").value = shift;
  byId("stable-table").replaceChildren(table("Naive and stable results", ["", "Score z", "exp(z) in float32", "Naive", "Stable"], [
    ...CLASSES.map((j) => [NAMES[j], shifted[j].toFixed(1), single(Math.exp(shifted[j])).toPrecision(3), ...pair(naive[j], stable[j])]),
    ["Loss", "", "", ...pair(-Math.log(naive[truth]), stableLoss(shifted, truth))],
  ]));
}

function showScores() {
  const scores = CLASSES.map((j) => byId(`score-${j}`).valueAsNumber);
  const truth = Number(document.querySelector("#truth :checked").value);
  for (const j of CLASSES) byId(`score-${j}-value`).value = scores[j].toFixed(1);
  showSoftmax(scores, truth);
  showStability(scores, truth);
}

/** Builds a layer of two inputs from its weights, as [input][unit], and then its biases. */
function layerOf(parameters) {
  const units = parameters.length / 3;
  return range(units).map((u) => ({ a: parameters[u], b: parameters[units + u], c: parameters[2 * units + u] }));
}

const valueOf = ({ a, b, c }, x, y) => a * x + b * y + c;

/** Draws the points by class, over the colours that `colourAt` gives across the plane. */
function drawPlane(id, label, { points, limits, titles, colourAt, line, legend = false }) {
  const side = 140;
  const at = ([low, high], cell) => low + (high - low) * (cell + 0.5) / side;
  const datasets = CLASSES.map((j) => ({
    label: NAMES[j], ...styleOf(j), borderColor: "#fff", borderWidth: 0.7, pointRadius: 4.5, clip: 6,
    data: points.filter((point) => point[2] === j).map(([x, y]) => ({ x, y })),
  }));
  if (line) {
    const steep = Math.abs(line.a) > Math.abs(line.b);
    const ends = steep ? limits[1].map((y) => ({ x: -(line.b * y + line.c) / line.a, y }))
      : limits[0].map((x) => ({ x, y: -(line.a * x + line.c) / line.b }));
    datasets.push({ data: ends, ...LINE, borderColor: "#1c2430", borderDash: [6, 4], borderWidth: 1.5, clip: 0 });
  }
  const [x, y] = limits.map(([min, max], k) => axis(titles[k], { min, max }));
  const backdrop = backdropOf(side, (column, row) => colourAt(at(limits[0], column), at(limits[1], row)));
  draw(id, label, { datasets, x, y, backdrop, plugins: legend ? {} : NO_LEGEND });
}

/** Shades a unit from its lowest value on the plane to its highest. */
function drawUnit(id, label, unit, plane, activation = (z) => z) {
  const corners = plane.limits[0].flatMap((x) => plane.limits[1].map((y) => activation(valueOf(unit, x, y))));
  const [low, high] = [Math.min(...corners), Math.max(...corners)];
  const colourAt = (x, y) => tint("#566170", 0.65 * (activation(valueOf(unit, x, y)) - low) / (high - low || 1));
  drawPlane(id, label, { ...plane, colourAt, line: unit });
}

function showEpoch() {
  const epoch = byId("epoch").valueAsNumber;
  const { parameters, loss, accuracy } = data.epochs[epoch];
  const [hidden, outputs] = [layerOf(parameters.slice(0, 6)), layerOf(parameters.slice(6))];
  const relu = (z) => Math.max(z, 0);
  const moved = (x, y) => hidden.map((unit) => relu(valueOf(unit, x, y)));
  const tints = CLASSES.map((j) => tint(COLOURS[j], 0.25));
  const colourAt = (x, y) => {
    const place = moved(x, y);
    const scores = outputs.map((unit) => valueOf(unit, ...place));
    return tints[scores.indexOf(Math.max(...scores))];
  };
  byId("epoch-value").value = epoch;
  byId("epoch-scores").value = `Loss ${loss.toFixed(3)}; ${Math.round(100 * accuracy)} of 100 points right`;

  const inputs = { points: data.points, limits: [[-8, 8], [-6, 6]], titles: ["Input x₀", "Input x₁"] };
  drawPlane("regions-chart", "The class that the network answers at each place", { ...inputs, colourAt, legend: true });
  hidden.forEach((unit, u) => drawUnit(`hidden-${u}`, `Hidden unit ${u} over the inputs`, unit, inputs, relu));

  const points = data.points.map(([x, y, label]) => [...moved(x, y), label]);
  const limits = [0, 1].map((u) => [0, Math.max(Math.ceil(Math.max(...points.map((point) => point[u]))), 1)]);
  const plane = { points, limits, titles: ["Hidden unit 0", "Hidden unit 1"] };
  outputs.forEach((unit, j) => drawUnit(`output-${j}`, `The score of class ${j} over the hidden units`, unit, plane));
  draw("history-chart", "The loss by epoch", {
    datasets: [
      { data: [{ x: epoch, y: loss }], backgroundColor: RED, pointRadius: 6, clip: 8 },
      { data: data.epochs.map((entry, x) => ({ x, y: entry.loss })), ...LINE, borderColor: "#333333" },
    ],
    x: axis("Epoch"),
    y: axis("Loss", { min: 0 }),
    plugins: NO_LEGEND,
  });
}

let player = null;

function togglePlay() {
  const slider = byId("epoch");
  clearInterval(player);
  if (!player && slider.value === slider.max) slider.value = 0;
  player = player ? null : setInterval(() => {
    slider.stepUp(2);
    showEpoch();
    if (slider.value === slider.max) togglePlay();
  }, 100);
  byId("play").textContent = player ? "Pause" : "Play";
}

function addChart(parent, id, title) {
  const chart = element("div", { class: "chart low" }, element("canvas", { id }));
  byId(parent).append(element("div", {}, element("p", {}, title), chart));
}

for (const j of CLASSES) {
  const slider = element("input", { id: `score-${j}`, type: "range", min: -5, max: 5, step: 0.1, value: j + 1, style: `accent-color: ${COLOURS[j]}` });
  byId("sliders").append(element("label", { class: "slider" }, element("span", {}, `Score of class ${j}`), slider, element("output", { id: `score-${j}-value` })));
  const choice = Object.assign(element("input", { type: "radio", name: "truth", value: j }), { checked: j === 2 });
  byId("truth").append(element("label", {}, choice, ` ${j}`));
  addChart("output-units", `output-${j}`, `Score of class ${j}`);
}
for (const u of [0, 1]) addChart("hidden-units", `hidden-${u}`, `Hidden unit ${u}`);
for (const id of ["sliders", "truth", "shift"]) byId(id).addEventListener("input", showScores);
Object.assign(byId("epoch"), { max: data.epochs.length - 1, value: data.epochs.length - 1 });
byId("epoch").addEventListener("input", showEpoch);
byId("play").addEventListener("click", togglePlay);
showScores();
showEpoch();
