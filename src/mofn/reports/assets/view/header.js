// The top of the page: what the rules decide, how well, and the way to each section.

const MOST_VALUES_NAMED = 6;

function showHeader({ base, conclusions }) {
  fill(byId("purpose"), purposeWords(base, conclusions));
  fill(byId("remarks"), base.preface.join(" "));
  fill(byId("held-out"), recordWords(base.figures));
  fill(byId("warnings"), base.warnings.map(notice));
  fill(byId("all-remarks"), base.remarks.join("\n"));
  byId("origin").hidden = base.remarks.join() === base.preface.join();
  byId("decision").hidden = !conclusions.length;
  for (const button of document.querySelectorAll("nav [data-to]")) {
    button.hidden = byId(button.dataset.to).hidden;
    button.onclick = () => goTo(button.dataset.to);
  }
}

function purposeWords({ inputs, rules }, conclusions) {
  if (!conclusions.length) return "This page has no rules, and decides nothing.";
  const facts = counted(inputs.filter(({ isRead }) => isRead).length, "fact");
  const how = `from ${facts}, by ${counted(rules.length, "rule")}`;
  if (conclusions.length > 1)
    return `This page decides ${listed(
      conclusions.map(({ label }) => label),
      3,
    )}, ${how}.`;
  const [{ label, states, numbers }] = conclusions;
  const values = states.map((state) => quoted(state.label));
  const options = new Intl.ListFormat("en-GB", { type: "disjunction" }).format(values);
  let what = `decides whether ${label} is ${options}`;
  if (values.length > MOST_VALUES_NAMED) what = `decides ${label} among ${values.length} outcomes`;
  if (numbers) what = `estimates ${label}`;
  return `This page ${what}, ${how}. ${thresholdWords(conclusions[0])}`.trim();
}

/** The first few of the figures that were measured when the rules were fitted. */
function recordWords(figures) {
  const words = ({ title, value, interval }) => `${title} ${value}${interval && ` (${interval})`}`;
  const lines = figures?.lines.slice(0, 3).map(words);
  return lines?.length ? `${figures.rows}: ${lines.join(", ")}.` : null;
}
