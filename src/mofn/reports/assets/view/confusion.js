// The confusion matrix, whose cells lead to their rows, and how each class fares.

const MOST_CLASSES = 26;

function rowsWhere({ confusion }, test) {
  return sumOf(confusion.filter(test).map(({ rows }) => rows));
}

/** The classes that occur, or the commonest of them, in their declared order. */
function classesShown(quality) {
  const rowsOf = (k) => rowsWhere(quality, ({ label, answer }) => label === k || answer === k);
  const present = rising(quality.confusion.flatMap(({ label, answer }) => [label, answer]));
  return {
    shown: rising(largestFirst(present, rowsOf).slice(0, MOST_CLASSES)),
    isAll: present.length <= MOST_CLASSES,
  };
}

function confusionMatrix(app) {
  const { quality, examples } = app.base.table;
  const { classes } = quality;
  const { shown, isAll } = classesShown(quality);
  const answers = shown.filter((k) => k < classes.length - 1); // the last is for undeclared labels

  function cell(label, answer) {
    const isHere = (each) => each.label === label && each.answer === answer;
    const rows = rowsWhere(quality, isHere);
    if (!rows) return element("td.empty", {}, "0");
    const held = examples.filter(isHere);
    const name = `Labelled ${classes[label]}, given ${classes[answer]}`;
    const onclick = () => {
      app.examples.openGroup(`${name} (${held.length} of ${whole(rows)})`, held);
      goTo("decision");
    };
    const content = held.length
      ? element("button", { onclick, ariaLabel: `${whole(rows)}: ${name}` }, whole(rows))
      : whole(rows);
    const share = rows / rowsWhere(quality, (each) => each.label === label);
    return element(
      label === answer ? "td.right" : "td.wrong",
      { style: `--share: ${share.toFixed(3)}` },
      content,
    );
  }

  const head = [
    element(
      "tr",
      {},
      element("td", {}),
      element("th.axis", { colSpan: answers.length }, "the rules give"),
    ),
    element(
      "tr",
      {},
      element("th.axis", {}, "label"),
      answers.map((k) => element("th", { scope: "col" }, classes[k])),
    ),
  ];
  const lines = shown.map((label) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, classes[label]),
      answers.map((answer) => cell(label, answer)),
    ),
  );
  const table = element(
    shown.length > 3 ? "table.confusion" : "table.confusion.few",
    {},
    element("thead", {}, head),
    element("tbody", {}, lines),
  );
  return [
    scrolling("Confusion matrix", table),
    isAll ? null : hint(`Only the ${MOST_CLASSES} commonest classes are shown.`),
  ];
}

/** A table with a name and some shares on each line, each share as a bar. */
function sharesTable(headings, lines) {
  const cell = (share) =>
    Number.isFinite(share)
      ? element("div.share", {}, bar(share), element("span.number", {}, percent(share, 0)))
      : "–";
  return tableOf(
    "shares",
    headings,
    lines.map(([name, ...shares]) => [name, ...shares.map(cell)]),
  );
}

function classTable(quality) {
  const lines = classesShown(quality).shown.map((k) => {
    const right = rowsWhere(quality, ({ label, answer }) => label === k && answer === k);
    const [labelled, given] = ["label", "answer"].map((side) =>
      rowsWhere(quality, (cell) => cell[side] === k),
    );
    return [quality.classes[k], right / labelled, right / given];
  });
  return sharesTable([quality.name, "found", "right when given"], lines);
}
