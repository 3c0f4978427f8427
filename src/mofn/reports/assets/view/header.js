// The top of the page: what the rules decide, how the rule file opens, and the way to each section.

function showHeader({ base, conclusions }) {
  const read = base.inputs.filter(({ isRead }) => isRead);
  const about = listed(
    conclusions.map(({ name }) => name),
    3,
  );
  const rules = counted(base.rules.length, "rule");
  fill(
    byId("size"),
    about ? `${rules} for ${about}, from ${counted(read.length, "fact")}.` : `${rules}.`,
  );
  showOpening(base);
  byId("decision").hidden = !conclusions.length;
  for (const button of document.querySelectorAll("nav [data-to]")) {
    button.hidden = byId(button.dataset.to).hidden;
    button.onclick = () => goTo(button.dataset.to);
  }
}

/** What the file's author wrote at its top, and what was measured when it was fitted. */
function showOpening({ preface, remarks, figures, isStale }) {
  fill(byId("remarks"), preface.join(" "));
  const accuracy = figures?.accuracy !== undefined && [
    `Right on ${percent(figures.accuracy)} of the ${whole(figures.rows)} ${figures.measured_on}.`,
    figures.isUseless ? " That is no better than the class frequencies." : "",
  ];
  const stale = "The rules were edited after the figures in their file were measured.";
  fill(byId("held-out"), isStale ? stale : accuracy || null);
  fill(byId("all-remarks"), remarks.join("\n"));
  byId("origin").hidden = remarks.join() === preface.join();
}
