// This script draws the report's charts and tables.

const MOST_IN_MATRIX = 20;
const nameOf = (j) => classes[j].class;
const toPoint = ([x, y]) => ({ x, y });
const FRACTION = { min: 0, max: 1 };

/** Maps each class that the charts highlight to its index in the palette. */
const chosen = new Map();

function chooseClasses() {
  const known = range(model.classes);
  const weakest = known.filter((j) => classes[j].support > 0).sort((a, b) => classes[a].f1 - classes[b].f1);
  const byRows = [...known].sort((a, b) => classes[b].support - classes[a].support);
  const few = known.length <= (multilabel ? 6 : 12);
  (few ? known : (multilabel ? byRows : weakest).slice(0, 6)).forEach((j, place) => chosen.set(j, place));
}

function showMap() {
  const { map } = data;
  const label = Number(byId("map-label").value);
  const marks = (points) => points.map(([x, y, truth, answer]) => ({ x, y, truth, answer }));
  const isWrong = ([, , truth, answer]) =>
    (multilabel ? truth.includes(label) !== answer.includes(label) : truth[0] !== answer[0]);
  const groups = multilabel
    ? [[`Has ${shortened(nameOf(label))}`, 0, (truth) => truth.includes(label)], ["Does not", 1, (truth) => !truth.includes(label)]]
    : [...chosen].map(([j, place]) => [shortened(nameOf(j)), place, (truth) => truth[0] === j]);
  const shown = map.points.filter((point) => groups.some(([, , has]) => has(point[2])));
  const radius = shown.length > 600 ? 3 : 4.5;
  const datasets = groups.map(([name, place, has]) => ({
    label: name, ...styleOf(place), borderColor: "#fff", borderWidth: 0.5, pointRadius: radius,
    data: marks(shown.filter((point) => has(point[2]))),
  }));
  const others = map.points.filter((point) => !shown.includes(point));
  const centers = range(model.classes).filter((j) => map.centers[j]);
  if (!data.shows_rows) {
    datasets.push({ label: `Mean of a ${noun}`, data: centers.map((j) => ({ ...toPoint(map.centers[j]), truth: [j] })), backgroundColor: GREY, pointRadius: 5 });
  } else {
    datasets.push({ label: "Wrong answer", data: marks(shown.filter(isWrong)), backgroundColor: "transparent", borderColor: "#1c2430", pointRadius: radius + 2.5 });
  }
  if (others.length) datasets.push({ label: "Other classes", data: marks(others), backgroundColor: "#cfd5db", borderWidth: 0, pointRadius: 2 });

  const names = (indices) => indices.map((j) => shortened(nameOf(j))).join(", ") || "none";
  const describe = ({ raw }) => (raw.answer ? `True: ${names(raw.truth)}. Answer: ${names(raw.answer)}.` : names(raw.truth));
  const axisOf = (k) => axis(shortened(map.axes[k], 80), map.limits && { min: map.limits[k][0], max: map.limits[k][1] });
  draw("map-chart", byId("map-title").textContent, {
    datasets: datasets.filter((set) => set.data.length || (map.regions && set.pointStyle)),
    x: axisOf(0),
    y: axisOf(1),
    backdrop: map.regions && regionsOf(map.regions[multilabel ? label : 0], map.side),
    tags: centers.filter(() => !multilabel || !data.shows_rows)
      .map((j) => ({ text: shortened(nameOf(j)), ...toPoint(map.centers[j]), minor: multilabel ? j !== label : !chosen.has(j) }))
      .sort((a, b) => a.minor - b.minor),
    plugins: { tooltip: { callbacks: { label: describe } } },
  });
}

function regionsOf(runs, side) {
  const answers = runs.flatMap(([answer, length]) => Array(length).fill(answer));
  const tints = range(Math.max(model.classes, 2)).map((answer) => {
    const place = multilabel ? 1 - answer : chosen.get(answer);
    return place >= 0 ? tint(styleOf(place).backgroundColor, 0.22) : tint(GREY, 0.1 + answer % 4 * 0.06);
  });
  return backdropOf(side, (column, row) => tints[answers[row * side + column]]);
}

function setUpMap() {
  const flat = data.map.kind === "regions";
  byId("map-title").textContent = flat ? "Decision regions" : "How the model sees the rows";
  byId("map-help").textContent = (flat
    ? "The background shows the model's answer at each place."
    : "Rows that the model scores alike lie close together. Classes that overlap in this flat view may still be told apart.")
    + (data.shows_rows && data.map.points.length < scores.rows ? ` ${count(data.map.points.length)} of the rows are drawn.` : "");
  byId("map-choice").hidden = !multilabel;
  if (multilabel) byId("map-label").append(...classes.map((entry, j) => new Option(shortened(entry.class, 60), j)));
  byId("map-label").addEventListener("change", showMap);
  showMap();
}

function cellColour(truth, answer, rows) {
  const strength = 0.12 + 0.88 * Math.sqrt(rows / classes[truth].support);
  return { strength, colour: `rgb(${tint(truth === answer ? BLUE : RED, strength).join(" ")})` };
}

function matrixOf(shown) {
  const counts = new Map(scores.confusion.map(([truth, answer, rows]) => [`${truth} ${answer}`, rows]));
  const answers = shown.filter((j) => j < model.classes);
  const cell = (truth, answer) => {
    const rows = counts.get(`${truth} ${answer}`);
    if (!rows) return element("td", { style: "background: #f5f7f9" });
    const { strength, colour } = cellColour(truth, answer, rows);
    return element("td", {
      title: `${nameOf(truth)} → ${nameOf(answer)}: ${percent(rows / classes[truth].support)}`,
      style: `background: ${colour}; color: ${strength > 0.8 ? "#fff" : "#000"}`,
    }, count(rows));
  };
  const heading = (scope, j) => element("th", { scope, title: nameOf(j) }, element("span", {}, shortened(nameOf(j), 24)));
  const turned = sum(answers.map((j) => nameOf(j).length + 2)) > 45;
  return scrolling("Confusion matrix", element("table", { class: turned ? "matrix turned" : "matrix" },
    element("caption", {}, "True class by row, predicted class by column"),
    element("thead", {}, element("tr", {}, element("th"), ...answers.map((j) => heading("col", j)))),
    element("tbody", {}, ...shown.map((truth) => element("tr", {}, heading("row", truth), ...answers.map((answer) => cell(truth, answer)))))));
}

/** Draws the matrix. Many classes get an overview, and a matrix of only the most confused. */
function showConfusion() {
  if (classes.length <= MOST_IN_MATRIX + 6) return byId("matrix").append(matrixOf(range(classes.length)));
  const mistakes = scores.confusion.filter(([truth, answer]) => truth !== answer);
  byId("overview").hidden = false;
  const classAxis = (text, reverse) => axis(text, { min: 0, max: classes.length + 1, reverse, ticks: { includeBounds: false } });
  draw("overview-chart", "The confusion matrix of all classes", {
    datasets: [{
      data: scores.confusion.map(([truth, answer, rows]) => ({ x: answer + 1, y: truth + 1, rows })),
      pointStyle: "rect",
      borderWidth: 0,
      pointRadius: Math.max(260 / classes.length, 2.5),
      backgroundColor: scores.confusion.map((cell) => cellColour(cell[0], cell[1], Math.min(3 * cell[2], classes[cell[0]].support)).colour),
    }],
    x: classAxis("Predicted class, by its number in the table below", false),
    y: classAxis("True class", true),
    plugins: { ...NO_LEGEND, tooltip: { callbacks: { label: ({ raw }) => `${nameOf(raw.y - 1)} → ${nameOf(raw.x - 1)}: ${rowsOf(raw.rows)}` } } },
  });
  byId("pairs").append(table("Commonest mistakes", ["True class", "Predicted", "Rows"],
    mistakes.slice(0, 100).map(([truth, answer, rows]) => [nameOf(truth), nameOf(answer), count(rows)]), (column) => column < 2));
  const confused = [...new Set(mistakes.flatMap(([truth, answer]) => [truth, answer]))].slice(0, MOST_IN_MATRIX);
  if (!confused.length) return;
  Object.assign(byId("matrix-title"), { hidden: false, textContent: `The ${confused.length} classes in the commonest mistakes` });
  byId("matrix").append(matrixOf(confused));
}

function showLabels() {
  const shown = [...classes].sort((a, b) => b.support - a.support).slice(0, 30);
  const found = (entry) => Math.round(entry.recall * entry.support);
  const bars = (label, backgroundColor, rowsFor) => ({ label, backgroundColor, pointStyle: "rect", data: shown.map(rowsFor) });
  byId("labels-help").textContent = "Found and missed together are the rows that have the label."
    + (shown.length < classes.length ? ` These are the ${shown.length} commonest labels.` : "");
  byId("labels-chart").parentNode.style.height = `${6 + 1.5 * shown.length}rem`;
  draw("labels-chart", "Rows found, missed and falsely given each label", {
    type: "bar",
    indexAxis: "y",
    labels: shown.map((entry) => shortened(entry.class)),
    datasets: [
      bars("Found", BLUE, found),
      bars("Missed", GREY, (entry) => entry.support - found(entry)),
      bars("False alarm", ORANGE, (entry) => entry.predicted - found(entry)),
    ],
    x: axis("Rows", { stacked: true }),
    y: axis("Label", { stacked: true, ticks: { autoSkip: false } }),
  });
}

function toggleClass(j) {
  const taken = new Set(chosen.values());
  if (!chosen.delete(j)) chosen.set(j, range(taken.size + 1).find((place) => !taken.has(place)));
  showPrecision();
  if (data.map) showMap();
}

function showClasses() {
  const numbered = classes.length > MOST_IN_MATRIX + 6 && !multilabel;
  const columns = [["class", multilabel ? "Label" : "Class"], ["support", "Rows"], ["precision", "Precision"],
    ["recall", "Recall"], ["f1", "F1"], ["average_precision", "Average precision"], ["roc_auc", "ROC AUC"]];
  const headings = columns.map(([, name]) => element("th", {}, element("button", { type: "button" }, name)));
  const view = table(`Scores by ${noun}`, headings, classes.map((entry, j) => {
    const box = Object.assign(element("input", { type: "checkbox" }), { checked: chosen.has(j), disabled: j >= model.classes });
    box.addEventListener("change", () => toggleClass(j));
    return [
      element("label", {}, box, numbered ? ` ${j + 1}. ` : " ", entry.class),
      count(entry.support),
      ...columns.slice(2).map(([key]) => element("td", { class: "bar", style: `--share: ${100 * (entry[key] ?? 0)}%` }, decimal(entry[key]))),
    ];
  }));
  const body = view.querySelector("tbody");
  const lines = [...body.rows];
  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    const key = (j) => (column === 0 ? j : classes[j][columns[column][0]] ?? -1);
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    body.append(...range(classes.length).sort((a, b) => sign * (key(a) - key(b))).map((j) => lines[j]));
  }));
  byId("classes-title").textContent = `Scores by ${noun}`;
  byId("class-table").append(view);
}

function showPrecision() {
  const datasets = [...chosen].filter(([j]) => classes[j].curve.length).map(([j, place]) => {
    const points = [[0, classes[j].curve[0][1]], ...classes[j].curve].map(toPoint);
    const every = Math.ceil(points.length / 6);
    const pointRadius = points.map((_, i) => ((i + place) % every === 0 ? 4 : 0));
    return { label: shortened(nameOf(j)), data: points, ...LINE, ...styleOf(place), pointRadius, stepped: "after", clip: 6 };
  });
  draw("precision-chart", "Precision against recall", { datasets, x: axis("Recall", FRACTION), y: axis("Precision", FRACTION) });
}

function showReliability() {
  const largest = Math.max(...scores.reliability.map((bin) => bin.count));
  const points = scores.reliability.map((bin) => ({ x: bin.probability, y: bin.frequency, count: bin.count }));
  draw("reliability-chart", "How often forecasts of each probability came true", {
    datasets: [
      { label: "The model", data: points, ...styleOf(0), pointRadius: points.map((bin) => 2.5 + 7 * Math.sqrt(bin.count / largest)), clip: 12 },
      { label: "Perfect", data: [[0, 0], [1, 1]].map(toPoint), ...LINE, borderColor: GREY, borderDash: [5, 4], pointStyle: "line", pointHitRadius: 0 },
    ],
    x: axis(multilabel ? "Probability given to a label" : "Probability of the likeliest class", FRACTION),
    y: axis(multilabel ? "Share that had it" : "Share that were right", FRACTION),
    plugins: { tooltip: { callbacks: { label: ({ raw }) => `${percent(raw.y)} of ${count(raw.count ?? 0)} at ${percent(raw.x)}` } } },
  });
}

function showImportance() {
  const columns = data.importance;
  byId("importance-chart").parentNode.style.height = `${4.5 + 1.5 * columns.length}rem`;
  const describe = ({ dataIndex: k }) => `${columns[k].log_loss.toFixed(4)} ± ${columns[k].standard_error.toFixed(4)}`;
  draw("importance-chart", `The most important columns are ${listed(columns.map((entry) => entry.column))}`, {
    type: "bar",
    indexAxis: "y",
    labels: columns.map((entry) => shortened(entry.column)),
    datasets: [{ data: columns.map((entry) => entry.log_loss), backgroundColor: BLUE }],
    x: axis("Rise in log loss"),
    y: axis("Column", { ticks: { autoSkip: false } }),
    plugins: { ...NO_LEGEND, tooltip: { callbacks: { label: describe } } },
  });
}

function showMistakes() {
  const { columns, rows } = data.mistakes;
  const truthOf = ({ truth, answer }) => (multilabel && answer ? `not ${nameOf(truth)}` : nameOf(truth));
  const answerOf = ({ truth, answer }) => element("span", { class: "wrong" },
    multilabel ? `${answer ? "" : "not "}${nameOf(truth)}` : nameOf(answer));
  if (!rows[0].thumbnail) {
    return byId("mistake-list").append(table("Most confident mistakes", ["Row", "True", "Answer", "Sure", ...columns],
      rows.map((row) => [row.place, truthOf(row), answerOf(row), percent(row.confidence), ...row.cells.map((cell) => cell || "–")]),
      (column) => column !== 0 && column !== 3));
  }
  byId("mistake-list").append(element("div", { class: "gallery" }, ...rows.map((row) => element("figure", {},
    element("img", { src: row.thumbnail, alt: `A picture labelled ${truthOf(row)}` }),
    element("figcaption", {},
      element("div", {}, `True: ${truthOf(row)}`),
      element("div", {}, "Answer: ", answerOf(row), `, ${percent(row.confidence)}`),
      element("div", { class: "help" }, row.file || `Row ${row.place}`))))));
}

function showLearning() {
  const members = model.histories.filter((member) => member.kind === byId("learning-kind").value);
  for (const [key, name] of [["loss", "Loss"], ["accuracy", multilabel ? "Accuracy per label" : "Accuracy"]]) {
    const lines = (field, label, place) => members.filter((member) => field in member.epochs[0]).map((member, m) => ({
      label: m === 0 ? label : undefined,
      data: member.epochs.map((epoch) => ({ x: epoch.epoch, y: epoch[field] })),
      ...LINE,
      ...styleOf(place),
      borderWidth: members.length > 1 ? 1 : 2,
      borderDash: place ? [6, 3] : [],
      pointRadius: member.epochs.map((epoch) => (epoch.epoch === member.kept ? 4 : 0)),
    }));
    draw(`${key}-chart`, `${name} during training`, {
      datasets: [...lines(key, "Training", 0), ...lines(`validation_${key}`, "Validation", 1)],
      x: axis(members[0].unit, { ticks: { precision: 0 } }),
      y: axis(name),
    });
  }
}

function setUpLearning() {
  const kinds = [...new Set(model.histories.map((member) => member.kind))].reverse();
  byId("learning-kind").append(...kinds.map((kind) => new Option(kind)));
  byId("learning-kind").addEventListener("change", showLearning);
  byId("learning-choice").hidden = kinds.length < 2;
  showLearning();
}

document.title = data.model_name ? `${data.model_name} on ${data.data_name}` : "Classifier report";
byId("title").textContent = document.title;
byId("subtitle").textContent = `${model.architecture.replace(/^./, (first) => first.toUpperCase())}; `
  + `${model.features}; ${count(model.classes)} ${multilabel ? "labels" : "classes"}`;
byId("footer").textContent = `Made by Polytome ${data.version}, with Chart.js. This file needs no network.`;
chooseClasses();
for (const [id, applies, show] of [
  ["verdict", true, showVerdict],
  ["map", data.map, setUpMap],
  ["confusion", !multilabel, showConfusion],
  ["labels", multilabel, showLabels],
  ["classes", true, showClasses],
  ["curves", true, () => [showPrecision, showReliability].forEach((part) => part())],
  ["importance", data.importance.length > 1, showImportance],
  ["mistakes", data.mistakes.rows.length, showMistakes],
  ["learning", model.histories.length, setUpLearning],
  ["notes", true, showNotes],
]) {
  byId(id).hidden = !applies;
  if (!applies) continue;
  show();
  byId("contents").append(element("a", { href: `#${id}` }, byId(id).querySelector("h2").textContent));
}
