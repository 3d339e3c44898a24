// This script writes the report's verdict, its headline figures and its notes.

const { scores, model } = data;
const multilabel = scores.task === "multilabel";
const hasCosts = scores.mean_cost !== undefined;
const classes = scores.per_class;
const noun = multilabel ? "label" : "class";

const count = (value) => value.toLocaleString("en-US");
const rowsOf = (value) => `${count(value)} ${value === 1 ? "row" : "rows"}`;
const decimal = (value) => value?.toFixed(3) ?? "–";
const amount = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
const shortened = (text, most = 28) => ([...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);
const quoted = (name) => `“${shortened(name, 60)}”`;
/** Formats a fraction as a percentage. A value below 1 never rounds up to 100%. */
const percent = (value) => `${(value < 1 ? Math.min(100 * value, 99.9) : 100).toFixed(1)}%`;

function listed(names) {
  const shown = names.slice(0, 5).map(quoted).join(", ");
  return names.length > 5 ? `${shown} and ${count(names.length - 5)} more` : shown;
}

/** Returns the main score and its baseline. For training data, it prefers the held-out score. */
function headline() {
  const name = hasCosts ? "mean_cost" : multilabel ? "micro_f1" : "accuracy";
  const held = model.validation?.scores.find((score) => score.name === name);
  if (data.is_training_data && held) {
    return { ...held, where: `${rowsOf(model.validation.rows)} held out in training` };
  }
  const baseline = hasCosts ? scores.baseline_cost : scores[`baseline_${name}`];
  if (data.is_training_data && name === "accuracy" && model.validation_accuracy !== undefined) {
    return { value: model.validation_accuracy, baseline, where: "the rows held out in training" };
  }
  const [low, high] = name !== "accuracy" || data.is_training_data ? [] : scores.accuracy_interval;
  const where = data.is_training_data ? "its own training rows" : rowsOf(scores.rows);
  return { value: scores[name], low, high, baseline, where, flattered: data.is_training_data };
}

function costComparison({ value, high, baseline, flattered }) {
  const trivial = `Always answering the cheapest class costs ${amount(baseline)}`;
  if (value >= baseline) return `${trivial}, so the model is no better than that.`;
  if (flattered) return `${trivial}.`;
  if (high >= baseline) return `${trivial}, and these rows are too few to show that the model is better.`;
  return `${trivial}; the model saves ${percent(1 - value / baseline)} of that.`;
}

function comparison({ value, low, baseline, flattered, name }) {
  const trivial = multilabel
    ? `${name ? "The best fixed set of labels" : "Always answering every label"} scores ${decimal(baseline)}`
    : `Always answering the commonest class is right ${percent(baseline)} of the time`;
  if (value <= baseline && !multilabel && model.is_shifted) {
    return `${trivial}. The model gives up some accuracy on purpose, so judge it by each class's recall.`;
  }
  if (value <= baseline) return `${trivial}, so by this measure the model is no better than that.`;
  if (flattered) return `${trivial}.`;
  if (low <= baseline) return `${trivial}, and these rows are too few to show that the model is better.`;
  if (multilabel) return `${trivial}.`;
  return `${trivial}; the model avoids ${percent((value - baseline) / (1 - baseline))} of those mistakes.`;
}

function weakestClass() {
  const present = classes.filter((entry) => entry.support > 0);
  const weakest = present.reduce((a, b) => (b.f1 < a.f1 ? b : a), present[0]);
  if (!weakest || weakest.f1 === 1) return "";
  const right = weakest.recall > 0 ? `, and is right ${percent(weakest.precision)} of the times that it gives that answer` : "";
  return `The weakest ${noun} is ${quoted(weakest.class)}: the model finds ${percent(weakest.recall)} of its ${rowsOf(weakest.support)}${right}.`;
}

function trustInProbabilities() {
  const { verdict, among, expected, observed, is_off: isOff } = scores.calibration;
  const gap = `${(100 * scores.calibration_error).toFixed(1)} points from what happens, on average`;
  const rows = { all: "", possible: " among the rows where that is 10% likely or more", answered: " among the rows where it answers that" };
  const counts = `expects ${count(Math.round(expected))} cases of ${quoted(scores.calibration.class)}${rows[among]}, and ${count(observed)} ${observed === 1 ? "occurs" : "occur"}`;
  const also = isOff ? ` It ${counts}.` : "";
  return {
    good: `Its probabilities can be taken at face value: they are ${gap}.`,
    uncertain: `Its probabilities are ${gap}, and it ${counts}, which chance could explain with so few rows.`,
    poor: `Its probabilities cannot be taken at face value: it ${counts}.`,
    too_sure: `It is too sure of itself: its probabilities are ${gap}.${also}`,
    too_unsure: `It is less sure than it could be: its probabilities are ${gap}.${also}`,
  }[verdict];
}

function showVerdict() {
  const main = headline();
  const format = hasCosts ? amount : multilabel ? decimal : percent;
  const span = main.low === undefined ? "" : ` (95% interval: ${format(main.low)} to ${format(main.high)})`;
  const claim = hasCosts ? `costs ${amount(main.value)} a row`
    : multilabel ? `scores a micro F1 of ${decimal(main.value)} out of 1` : `is right ${percent(main.value)} of the time`;
  byId("verdict-text").append(
    element("p", { class: "lead" }, `On ${main.where}, the model `, element("strong", {}, claim), `${span}.`),
    element("p", {}, `${(hasCosts ? costComparison : comparison)(main)} The model answers ${scores.rule}.`),
    ...model.caveats.map((caveat) => element("p", { class: "caution" }, `${caveat.replace(/`(\w+)`/g, "--$1")}.`)),
    data.is_training_data
      ? element("p", { class: "caution" }, "All that follows is measured on the training data, which flatters the model. For figures to rely on, make a report on rows that it has not seen.")
      : element("p", {}, `${weakestClass()} ${trustInProbabilities()}`));

  const tiles = multilabel ? [
    ["micro_f1", "Micro F1", `baseline ${decimal(scores.baseline_micro_f1)}`],
    ["macro_f1", "Macro F1", "mean over labels"],
    ["mean_average_precision", "Mean average precision", "1 is best"],
    ["hamming_loss", "Hamming loss", "0 is best"],
  ] : [
    ...(hasCosts ? [["mean_cost", "Mean cost", `baseline ${decimal(scores.baseline_cost)}`]] : []),
    ["accuracy", "Accuracy", `baseline ${decimal(scores.baseline_accuracy)}`],
    ["balanced_accuracy", "Balanced accuracy", "mean recall"],
    ...(hasCosts ? [] : [["macro_f1", "Macro F1", "1 is best"]]),
    ["roc_auc", "ROC AUC", "guessing gets 0.5"],
  ];
  tiles.push(["log_loss", "Log loss", "0 is best"], ["calibration_error", "Calibration error", "0 is best"]);
  for (const [key, name, hint] of tiles) {
    const value = element("span", { "data-score": key }, decimal(scores[key]));
    byId("tiles").append(element("div", {}, element("dt", {}, name), element("dd", {}, value, element("small", {}, hint))));
  }
}

function showNotes() {
  const named = (test) => classes.filter(test).map((entry) => entry.class);
  const supports = classes.map((entry) => entry.support).filter((support) => support > 0);
  const [fewest, most] = [Math.min(...supports), Math.max(...supports)];
  const absent = named((entry) => entry.support === 0);
  const rare = named((entry) => entry.support > 0 && entry.support < 10);
  const notes = [
    [true, `${rowsOf(scores.rows)} of ${data.data_name} ${scores.rows === 1 ? "was" : "were"} scored.`],
    [multilabel, `A row has ${(sum(supports) / scores.rows).toFixed(1)} labels on average. Every one is right in ${percent(scores.accuracy)} of the rows.`],
    [scores.unlabelled_rows, `Left out for having no label: ${rowsOf(scores.unlabelled_rows)}.`],
    [scores.unseen_classes?.length, `Training never saw these classes, so their rows count as wrong: ${listed(scores.unseen_classes ?? [])}.`],
    [most >= 5 * fewest, `The commonest ${noun} has ${rowsOf(most)} and the rarest ${count(fewest)}, so macro F1 says more of the rare ones than the headline does.`],
    [absent.length, `No row has ${listed(absent)}.`],
    [rare.length, `Fewer than ten rows have ${listed(rare)}, so those scores are rough.`],
    [model.left_out, `The model does not use these columns: ${model.left_out}.`],
    ...data.notes.map((note) => [true, note.replaceAll("`", "")]),
    [!data.shows_rows, "This copy leaves out every single row, so that it can be shared."],
    [data.hidden_notes, `Warnings left out because they may quote the data: ${data.hidden_notes}.`],
  ];
  byId("note-list").append(...notes.filter(([applies]) => applies).map(([, text]) => element("li", {}, text)));
}

