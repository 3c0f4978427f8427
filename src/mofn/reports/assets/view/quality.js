// How good the rules are on the table: the headline figures, and a chart for each question.

const MOST_RULES_MEASURED = 20;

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
    quality?.isUseless &&
      "The rules' probabilities are no better than the class frequencies; do not rely on them.",
  ].filter(Boolean);
  fill(byId("quality-note"), `On the table's ${which}.${optimism}`);
  fill(
    byId("quality-warnings"),
    warnings.map((text) => element("p.notice", {}, text)),
  );
  fill(byId("figures"), quality ? headlineFigures(quality) : null).hidden = !quality;
  fill(byId("charts"), quality ? qualityCharts(app, quality) : null, supportChart(app.base));
}

function headlineFigures({ accuracy, hard_accuracy, baseline, auc, calibration_error }) {
  const tile = (name, value, meaning) =>
    element(
      "div",
      {},
      element("dt", {}, name),
      element("dd.figure", {}, value),
      element("dd.hint", {}, meaning),
    );
  return [
    tile(
      "Accuracy",
      percent(accuracy),
      `Always giving the commonest label: ${percent(baseline.accuracy)}. ` +
        `As strict logic: ${percent(hard_accuracy)}.`,
    ),
    auc === undefined
      ? null
      : tile("AUC", auc.toFixed(3), "How well it ranks cases: 0.5 is guessing, and 1 is perfect."),
    tile(
      "Calibration error",
      percent(calibration_error),
      "How far its probabilities are from what happened, on average.",
    ),
  ];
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
  const { classes, positive, calibration, roc, auc } = quality;
  const about = positive === null ? "the decision given" : quoted(classes[positive]);
  const click = app.examples ? " Choose an underlined number to see such rows." : "";
  const isWide = classesShown(quality).shown.length > 4;
  return [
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
    roc &&
      captioned(
        "Found, against false alarms",
        `The ROC curve for ${about}. Top left is best.`,
        rocChart(roc, auc),
      ),
    captioned(
      "Each outcome",
      "Recall: how many of its rows get it. Precision: how often it is right when given.",
      classTable(quality),
    ),
  ];
}

function supportChart(base) {
  const measured = base.rules.map(({ head }, i) => ({ head, ...base.table.support.rules[i] }));
  if (!measured.length) return null;
  const shown = largestFirst(measured, ({ precision }) => precision !== null).slice(
    0,
    MOST_RULES_MEASURED,
  );
  const lines = shown.map(({ head, support, precision }) => [
    atomWords(base, head),
    support,
    precision,
  ]);
  const rest =
    shown.length < measured.length
      ? hint("The other rules have these figures on their cards.")
      : null;
  const caption =
    "Support: on how many rows it is met. Precision: how often its outcome is then right.";
  return captioned("Each rule", caption, [
    sharesTable(["rule", "support", "precision"], lines),
    rest,
  ]);
}
