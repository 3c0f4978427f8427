// The scorecards, with the rows that fit the case marked and added up as a person would.

const MOST_ROWS_UNFOLDED = 80;
const ROWS_ON_A_SHEET = 36; // at full size, on Letter; a longer card is printed smaller
const HOW_TO_SCORE = "A column's score is its total less its offset, times its factor.";

class Scorecards {
  constructor(app) {
    this.app = app;
    const { scorecards, figures, table, warnings, caveats } = app.base;
    this.cards = scorecards ?? [];
    const items = this.cards.flatMap(({ items }) => items ?? []);
    this.isLong = sumOf(items.map((item) => item.rows.length)) > ROWS_ON_A_SHEET;
    byId("scorecard").hidden = scorecards?.length === 0;
    byId("scorecard-too-large").hidden = Boolean(scorecards);
    for (const id of ["scorecard-how", "print-card"]) byId(id).hidden = !scorecards;
    byId("subscores-note").hidden = !this.cards.some(({ isSubscore }) => isSubscore);
    fill(byId("card-warnings"), [...warnings, ...caveats].map(notice));
    this.figures = element(
      "div.card-figures",
      {},
      figuresTable(figures ?? table?.quality?.figures),
    );
    const rows = sumOf(items.map((item) => rowsShown(item, this.isLong).length));
    const fold = byId("scorecard-fold");
    fold.open = rows <= MOST_ROWS_UNFOLDED;
    fill(fold.firstElementChild, `Show the scorecard (${whole(rows)} rows)`).hidden = fold.open;
    const room = ROWS_ON_A_SHEET - 3 * (warnings.length + caveats.length);
    const beside = sumOf(this.cards.map(linesBeside)) + this.figures.querySelectorAll("tr").length;
    const isStacked = this.cards.some(isWide);
    const height = isStacked ? rows + beside : Math.max(rows, beside);
    fold.style = `--fit: ${Math.min(1, Math.max(0.6, room / height))}`;
    fold.ontoggle = () => this.refresh();
  }

  refresh() {
    if (!byId("scorecard-fold").open) return;
    const built = this.cards.map((card) =>
      element(
        isWide(card) ? "article.card.wide" : "article.card",
        {},
        element("h3", {}, card.isSubscore ? "Sub-score: " : "", card.name),
        card.items ? this.addUp(card) : element("p", {}, card.instructions),
      ),
    );
    fill(byId("scorecards"), built);
  }

  /** Each total is a range, since an unknown item may fit several rows. */
  addUp(card) {
    const { base, logic } = this.app;
    const fitting = card.items.map(({ node, rows, rowOfState }) => {
      const allowed = logic.allowed[base.variableOf[node].index];
      return rising(rowOfState.filter((_, state) => allowed[state])).map((row) => rows[row]);
    });
    const totals = card.columns.map((_, i) =>
      [Math.min, Math.max].map((end) =>
        sumOf(fitting.map((rows) => end(...rows.map(({ points }) => points[i])))),
      ),
    );
    const isEntered = this.app.known().length > 0;
    const isKnown = totals.every(([low, high]) => low === high);
    const open = counted(fitting.filter((rows) => rows.length > 1).length, "item");
    const foot = footLines(card, isEntered && totals, isKnown);
    const table = pointsTable(card, isEntered ? fitting : [], foot, this.isLong);
    return [
      scrolling(`Points for ${card.name}`, table),
      element(
        "div",
        {},
        card.columns.length > 1 ? element("p", {}, HOW_TO_SCORE) : null,
        element("p", {}, card.instructions),
        isEntered && !isKnown ? hint(`With ${open} unknown, the total is a range.`) : null,
        card.isRounded ? hint(this.roundingWords(card)) : null,
        totalsOf(card, isEntered ? totals[0] : []),
        card === this.cards.findLast(({ items }) => items) ? this.figures : null,
      ),
    ];
  }

  roundingWords({ node }) {
    const { base, inference } = this.app;
    const conclusion = base.variableOf[node];
    const [answer, probability] = answerWords(conclusion, inference.chances(conclusion));
    return (
      "This card takes its sub-scores as certain, so its probabilities are approximate. " +
      `Allowing for their doubt gives ${quoted(answer)}${probability && `, ${probability}`}.`
    );
  }
}

function isWide({ columns }) {
  return columns.length > 2;
}

/** On a long card, a condition that scores only when it holds takes one row and not two. */
function rowsShown({ rows, isCondition }, isLong) {
  const scoring = rows.filter(({ points }) => points.some(Boolean));
  return isLong && isCondition && scoring.length ? scoring : rows;
}

/** About how many rows' height stands beside a card's points. A strip has five totals abreast. */
function linesBeside({ byTotal }) {
  const totals = byTotal?.length ?? 0;
  return 8 + (byTotal?.[0].length > 2 ? 1.25 * totals : totals / 2);
}

/** The figures of a score with their intervals, or nothing without one. */
function figuresTable(figures) {
  if (!figures?.lines.length) return null;
  const lines = figures.lines.map(({ title, value, interval }) => [title, value, interval]);
  return [hint(`${figures.rows}:`), tableOf("figures", ["figure", "value", "95% interval"], lines)];
}

function pointsTable({ items, columns }, fitting, footLines, isLong) {
  const numbers = (tag, texts) => texts.map((text) => element(`${tag}.number`, {}, String(text)));
  const headings = columns.length === 1 ? ["points"] : columns.map(({ name }) => name);
  const head = [element("th", {}, "item"), element("th", {}, "answer"), numbers("th", headings)];
  const bodies = items.map((item, i) => {
    const rows = rowsShown(item, isLong);
    const name = element("th", { rowSpan: rows.length, scope: "rowgroup" }, item.name);
    const lines = rows.map((row, place) => {
      const points = row.points.map((point) => (point || columns.length === 1 ? point : "·"));
      const cells = [place ? null : name, element("td", {}, row.answer), numbers("td", points)];
      return element(
        "tr",
        { ariaCurrent: fitting[i]?.length === 1 && fitting[i][0] === row },
        cells,
      );
    });
    return element("tbody", {}, lines);
  });
  const foot = footLines.map(([name, texts]) =>
    element("tr", {}, element("th", { colSpan: 2, scope: "row" }, name), numbers("td", texts)),
  );
  const parts = [element("thead", {}, element("tr", {}, head)), bodies, element("tfoot", {}, foot)];
  return element("table.points", {}, parts);
}

/** The totals, and with several columns the way from them to probabilities. */
function footLines({ columns, ruleless }, totals, isKnown) {
  const lines = [
    totals ? ["Total for this case", totals.map(span)] : ["Total", columns.map(() => "")],
  ];
  if (columns.length < 2) return lines;
  lines.push(["Offset", columns.map(({ threshold }) => threshold - 0.5)]);
  lines.push(["Factor", columns.map(({ slope }) => slope)]);
  if (!totals || !isKnown) return lines;
  const scores = columns.map(({ slope, threshold }, i) => slope * (totals[i][0] - threshold + 0.5));
  const chances = softmax([...scores, ...Array(ruleless).fill(0)]);
  lines.push(["Score", scores.map(signed)]);
  lines.push(["Probability", scores.map((_, i) => percent(chances[i]))]);
  return lines;
}

/** What each total gives: a strip if that is one probability, and otherwise a table. */
function totalsOf({ byTotal, isSampled }, [low, high] = []) {
  if (!byTotal) return null;
  const [[, ...headings], ...lines] = byTotal;
  const isCurrent = (i) => low <= lines[i][0] && lines[i][0] <= high;
  const which = isSampled ? "some of the totals" : "each total";
  if (headings.length > 1) {
    const table = tableOf("totals", ["total", ...headings], lines, isCurrent);
    return [hint(`For ${which}:`), scrolling("What each total gives", table)];
  }
  const cells = lines.map(([total, text], i) =>
    element(
      "li",
      { ariaCurrent: isCurrent(i), style: `--share: ${text.replace(/[^\d.]/g, "") / 100}` },
      element("b", {}, total),
      " ",
      text,
    ),
  );
  return [hint(`The ${headings[0]}, for ${which}:`), element("ul.totals", {}, cells)];
}
