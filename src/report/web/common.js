"use strict";
// The report and the lab share this code. Users' text reaches the page only as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const range = (count) => [...Array(count).keys()];
const sum = (values) => values.reduce((total, value) => total + value, 0);

// Colour-blind readers can tell Okabe and Ito's colours apart. The yellow is darkened here.
const COLOURS = [
  "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#333333", "#a89c00",
];
const [BLUE, ORANGE, , , , RED] = COLOURS;
const GREY = "#9aa3ad";
const SHAPES = [["circle", 0], ["triangle", 0], ["rect", 0], ["rectRot", 0], ["triangle", 180]];

/** Returns a dataset's colour and marker. The first 40 combinations all differ. */
function styleOf(place) {
  const colour = COLOURS[place % COLOURS.length];
  const [pointStyle, pointRotation] = SHAPES[place % SHAPES.length];
  return { borderColor: colour, backgroundColor: colour, pointStyle, pointRotation };
}

/** Returns [red, green, blue] at a fraction of the way from white to the colour. */
function tint(colour, fraction) {
  return [1, 3, 5].map((at) => 255 - fraction * (255 - parseInt(colour.slice(at, at + 2), 16)));
}

function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** Wraps the content in a box that a keyboard can scroll. */
function scrolling(label, content) {
  const attributes = { class: "scroll", tabindex: 0, role: "region", "aria-label": label };
  return element("div", attributes, content);
}

/** A cell is a th or td element, or its content. Columns for which `isText` holds align left. */
function table(label, headings, rows, isText = (column) => column === 0) {
  const line = (tag, cells) => element("tr", {}, ...cells.map((content, column) => {
    const cell = content instanceof HTMLTableCellElement ? content : element(tag, {}, content);
    cell.classList.toggle("text", isText(column));
    return cell;
  }));
  return scrolling(label, element("table", {},
    element("thead", {}, line("th", headings)),
    element("tbody", {}, ...rows.map((cells) => line("td", cells)))));
}

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.locale = "en-US";
Chart.defaults.color = "#3c4654";
Chart.defaults.borderColor = "rgba(0, 0, 0, 0.07)";
Chart.defaults.font.family = "system-ui, sans-serif";
Chart.defaults.plugins.legend.labels.usePointStyle = true;
Chart.defaults.plugins.legend.labels.boxHeight = 8;
Chart.defaults.plugins.legend.labels.filter = (item) => item.text !== undefined;

/** Paints options.backdrop, a canvas, under the data, and writes options.tags over it. */
Chart.register({
  id: "layers",
  beforeDraw({ ctx, chartArea: area, config }) {
    const { backdrop } = config.options;
    if (backdrop) ctx.drawImage(backdrop(), area.left, area.top, area.width, area.height);
  },
  afterDatasetsDraw({ ctx, scales, chartArea: area, config }) {
    const taken = [];
    ctx.save();
    Object.assign(ctx, { textAlign: "center", strokeStyle: "#fff", lineWidth: 4, lineJoin: "round" });
    // A tag that meets another moves up or, if it is minor, is left out.
    for (const { text, x, y, minor } of config.options.tags ?? []) {
      ctx.font = `${minor ? "11px" : "600 13px"} ${Chart.defaults.font.family}`;
      ctx.fillStyle = minor ? "#566170" : "#1c2430";
      const half = ctx.measureText(text).width / 2 + 6;
      const across = Math.min(Math.max(scales.x.getPixelForValue(x), area.left + half), area.right - half);
      let down = scales.y.getPixelForValue(y) - (minor ? 8 : 14);
      const meets = (tag) => Math.abs(tag.across - across) < tag.half + half && Math.abs(tag.down - down) < (minor ? 22 : 15);
      if (minor && taken.some(meets)) continue;
      while (taken.some(meets)) down -= 4;
      taken.push({ across, down, half });
      ctx.strokeText(text, across, down);
      ctx.fillText(text, across, down);
    }
    ctx.restore();
  },
});

/** Makes a backdrop of side × side cells, counted from the lower left, that `colourAt` tints. */
function backdropOf(side, colourAt) {
  const canvas = element("canvas", { width: side, height: side });
  const image = new ImageData(side, side);
  image.data.fill(255);
  for (let row = 0; row < side; row++) {
    for (let column = 0; column < side; column++) {
      image.data.set(colourAt(column, row), 4 * ((side - 1 - row) * side + column));
    }
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
  return () => canvas;
}

const axis = (text, options = {}) => ({ title: { display: true, text }, ...options });
const LINE = { showLine: true, pointRadius: 0, borderWidth: 2, fill: false };
const NO_LEGEND = { legend: { display: false } };

/** Draws the chart, or redraws it. `label` describes it to a screen reader. */
function draw(id, label, { type = "scatter", labels, datasets, x, y, ...options }) {
  const canvas = byId(id);
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", label);
  Chart.getChart(canvas)?.destroy();
  new Chart(canvas, { type, data: { labels, datasets }, options: { scales: { x, y }, ...options } });
}

