// How good the rules are on the table: the headline figures, and a chart for each question.

const MOST_SUBGROUP_FIGURES = 5;
const MEANINGS = {
  accuracy: "How often the decision is right.",
  sensitivity: "How many of the true cases it finds.",
  specificity: "How many of the other cases it leaves alone.",
  precision: "How often a case that it picks is a true one.",
  auc: "How well it ranks cases: 0.5 is guessing, and 1 is perfect.",
  r2: "The share of the variation that it explains.",
  mae: "How far off it is, on average.",
  log_loss: "How surprised it is by the labels: lower is better.",
  calibration_error: "How far its probabilities are from what happened, on average.",
  calibration_slope: "Below 1 its probabilities are too sure, and above 1 too timid.",
};

function showQuality(app) {
  const { table } = app.base;
  byId("quality").hidden = !table;
  if (!table) return;
  const { quality, absent, rows } = table;
  const which =
    quality && quality.labelled < rows
      ? `${whole(quality.labelled)} labelled rows`
      : counted(rows, "row");
  const optimism = quality
    ? " If the rules were learnt from these same rows, the figures are optimistic."
    : " It has no labels.";
  const warnings = [
    absent.length &&
      `The table gives nothing for ${listed(absent)}, which the rules read. ` +
        "That counts as unknown in every row.",
    ...(quality?.warnings ?? []),
  ].filter(Boolean);
  fill(byId("quality-note"), `On the table's ${which}.${optimism}`);
  fill(byId("quality-warnings"), warnings.map(notice));
  fill(byId("figures"), quality?.figures.lines.map(figureTile) ?? null).hidden = !quality;
  fill(byId("charts"), quality ? qualityCharts(app, quality) : null);
}

function figureTile({ name, title, value, interval, baseline }) {
  return element(
    "div",
    { dataset: { figure: name } },
    element("dt", {}, title[0].toUpperCase() + title.slice(1)),
    element("dd", {}, element("span.figure", {}, value), interval && ` (${interval})`),
    element("dd.hint", {}, MEANINGS[name] ?? "", baseline && ` Without rules: ${baseline}.`),
  );
}

function captioned(title, caption, content, isWide = false) {
  return element(
    isWide ? "article.card.wide" : "article.card",
    {},
    element("h3", {}, title),
    hint(caption),
    content,
  );
}

function qualityCharts(app, quality) {
  const caption = "The figures of each subgroup, with their 95% intervals.";
  return [
    quality.confusion ? classCharts(app, quality) : null,
    quality.subgroups.length ? captioned("Subgroups", caption, subgroupTable(quality), true) : null,
  ];
}

function subgroupTable({ subgroups, figures }) {
  const shown = figures.lines.slice(0, MOST_SUBGROUP_FIGURES);
  const cell = (line) => (line ? [line.value, hint(line.interval)] : "–");
  const lines = subgroups.map(({ name, count, lines: own }) => [
    name,
    whole(count),
    ...shown.map((figure) => cell(own.find((line) => line.name === figure.name))),
  ]);
  const headings = ["subgroup", "rows", ...shown.map(({ title }) => title)];
  return scrolling("Subgroups", tableOf("figures", headings, lines));
}

function classCharts(app, quality) {
  const { decision, calibration } = quality;
  const about = decision ? quoted(decision.words) : "the likeliest outcome";
  const [, cases, others] = decision?.cutoffs.at(-1) ?? [];
  const click = app.examples ? " Choose an underlined number to see such rows." : "";
  const isWide = classesShown(quality).shown.length > 4;
  return [
    cases && others
      ? captioned(
          "Where to draw the line",
          "A lower threshold finds more cases, and raises more false alarms. " +
            "Moving it here changes no decision on this page.",
          new ThresholdControl(decision).element,
          true,
        )
      : null,
    captioned(
      "Right and wrong",
      `Rows by label and decision.${click}`,
      confusionMatrix(app),
      isWide,
    ),
    captioned(
      "Can the probabilities be trusted?",
      `Calibration for ${about}. On the diagonal, they are right.`,
      calibrationChart(calibration),
    ),
    captioned(
      "Each outcome",
      "How many of its rows get it, and how often it is right when it is given.",
      classTable(quality),
    ),
  ];
}
