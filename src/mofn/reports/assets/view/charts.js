// Square charts whose axes both run from 0 to 100%, with the diagonal drawn in.

const PLOT = { left: 52, top: 10, side: 200, width: 270, height: 252 };

function plotX(share) {
  return PLOT.left + PLOT.side * share;
}

function plotY(share) {
  return PLOT.top + PLOT.side * (1 - share);
}

function polyline(points, kind) {
  return svgElement("polyline", {
    class: kind,
    points: points.map(([x, y]) => `${plotX(x)},${plotY(y)}`).join(" "),
  });
}

/** `description` says in words what the chart shows, for those who cannot see it. */
function squareChart({ across, up, description }, ...marks) {
  const text = (words, attributes) =>
    svgElement("text", { "text-anchor": "middle", ...attributes }, words);
  const grid = [0, 0.25, 0.5, 0.75, 1].map((at) => [
    polyline(
      [
        [0, at],
        [1, at],
      ],
      "grid",
    ),
    polyline(
      [
        [at, 0],
        [at, 1],
      ],
      "grid",
    ),
  ]);
  const ticks = [0, 0.5, 1].map((at) => [
    text(percent(at, 0), { x: plotX(at), y: plotY(0) + 16 }),
    text(percent(at, 0), { x: plotX(0) - 6, y: plotY(at) + 4, "text-anchor": "end" }),
  ]);
  return svgElement(
    "svg",
    {
      class: "chart",
      viewBox: `0 0 ${PLOT.width} ${PLOT.height}`,
      role: "img",
      "aria-label": description,
    },
    grid,
    polyline(
      [
        [0, 0],
        [1, 1],
      ],
      "diagonal",
    ),
    ticks,
    text(across, { x: plotX(0.5), y: plotY(0) + 35 }),
    text(up, { transform: `translate(11 ${plotY(0.5)}) rotate(-90)` }),
    marks,
  );
}

function calibrationChart(bins) {
  const say = ({ stated, observed, rows }) =>
    `given ${percent(stated, 0)}, true on ${percent(observed, 0)} of ${counted(rows, "row")}`;
  const dots = bins.map((bin) =>
    svgElement(
      "circle",
      { cx: plotX(bin.stated), cy: plotY(bin.observed), r: 4 },
      svgElement("title", {}, say(bin)),
    ),
  );
  const labels = {
    across: "probability given",
    up: "how often it was true",
    description: bins.map(say).join("; "),
  };
  return squareChart(
    labels,
    polyline(
      bins.map(({ stated, observed }) => [stated, observed]),
      "curve",
    ),
    dots,
  );
}

function rocChart(points, [x, y]) {
  const labels = {
    across: "false alarms",
    up: "cases found (sensitivity)",
    description: `ROC curve, marked at ${percent(y, 0)} found and ${percent(x, 0)} false alarms`,
  };
  const mark = svgElement("circle", { cx: plotX(x), cy: plotY(y), r: 6 });
  return squareChart(
    labels,
    polyline([...points, [1, 0]], "area"),
    polyline(points, "curve"),
    mark,
  );
}
