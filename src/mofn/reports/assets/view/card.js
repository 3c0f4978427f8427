// One rule as a card, in words: its members, each marked as it holds, and what is known of it.

const MEMBERS_AT_FIRST = 10;
const SHARES = ["support", "precision"]; // the notes that are shares of rows
const TRUTH_MARKS = new Map([
  [true, ["✓", "holds"]],
  [false, ["–", "does not hold"]],
  [null, ["?", "not known"]],
]);

class Card {
  /** A statement is a rule, a constraint, or of the kind "otherwise": a value without a rule. */
  constructor(app, statement) {
    Object.assign(this, { app, statement });
    this.gate = app.base.gateOf.get(statement.node);
    this.marks = []; // each with the member whose truth it shows
    this.probability = element("span.probability", {});
    this.tally = element("div.tally", {});
    this.picture = app.pixels?.ofRule(this.gate) ?? null;
    const { comment, notation, outcome } = statement;
    this.element = element(
      "article.card",
      {},
      element("div.top", {}, element("h3", {}, this.title()), this.probability),
      this.picture,
      element("p.lead", {}, this.lead()),
      this.members(this.gate, this.picture ? 0 : MEMBERS_AT_FIRST),
      outcome ? element("p.outcome", {}, outcome) : null,
      this.tally,
      comment ? element("p.comment", {}, comment) : null,
      notation ? element("pre.notation", {}, notation) : null,
      this.notes(),
    );
  }

  title() {
    const { kind, head, weight } = this.statement;
    if (kind === "prefer") return `${weight < 0 ? "Less" : "More"} likely`;
    if (kind === "require") return "Required";
    const { isOrdered, label } = this.app.base.variableOf[head];
    return isOrdered ? label : atomWords(this.app.base, head);
  }

  lead() {
    const { base } = this.app;
    const { gate, statement } = this;
    if (statement.kind === "otherwise") return "otherwise: when no other outcome's rule is met";
    if (base.variableOf[gate.node].isOrdered) return "rises with the count of these";
    if (base.competes(gate)) {
      if (gate.members.length) return "scores more for each of these";
      return `when no other outcome scores above ${signed(scoreOf(gate, -gate.m))}`;
    }
    if (!gate.members.length) return gate.m > 0 ? "never" : "always";
    const word =
      statement.kind !== "rule" ? "that" : statement.head === statement.node ? "if" : "whenever";
    return `${word} ${bodyWords(base, gate)}`;
  }

  /** The first few members as a list. The rest are built when the reader unfolds them. */
  members(gate, atFirst) {
    const { members } = this.app.base.bodyOf(gate);
    const list = (some) =>
      element(
        "ul.members",
        {},
        some.map((member) => this.member(member, members)),
      );
    if (members.length <= atFirst + 2 && atFirst) return members.length ? list(members) : null;
    const summary = element(
      "summary",
      {},
      atFirst ? `and ${whole(members.length - atFirst)} more` : "In words",
    );
    const folded = element(atFirst ? "details.rest" : "details", {}, summary);
    folded.ontoggle = () => {
      if (folded.children.length === 1) folded.append(list(members.slice(atFirst)));
      this.refresh();
    };
    return [atFirst ? list(members.slice(0, atFirst)) : null, folded];
  }

  member(member, members) {
    const { base, rules } = this.app;
    const { node, positive } = member;
    const gate = base.gateOf.get(node);
    const mark = element("span.mark", { role: "img" });
    this.marks.push([mark, member]);
    const isNested = !base.atoms[node] && !gate.words;
    let words = wrapping(memberWords(base, node, positive));
    if (gate && base.atoms[node])
      words = element("button.link", { onclick: () => rules.find(node) }, words);
    const line = element(
      "div.member",
      {},
      mark,
      element("span.words", {}, words),
      members[0].weight > 1 ? element("span.weight", {}, `+${member.weight}`) : null,
    );
    return element("li", {}, line, isNested ? this.members(gate, MEMBERS_AT_FIRST) : null);
  }

  notes() {
    const notes = Array.from(this.statement.notes ?? [], ([key, note]) => {
      const isShare = SHARES.includes(key) && note >= 0 && note <= 1;
      return `${key.replaceAll("_", " ")} ${isShare ? percent(note, 0) : note}`;
    });
    return notes.length ? element("p.hint.notes", {}, notes.join(" · ")) : null;
  }

  refresh() {
    const { base, logic, pixels } = this.app;
    const { gate, statement } = this;
    const isOtherwise = statement.kind === "otherwise";
    const isMet = isOtherwise ? logic.truth(gate.node) : logic.isMet(gate);
    this.element.classList.toggle("met", isMet === true);
    this.element.classList.toggle("broken", isMet === false && statement.kind === "require");
    fill(this.probability, statement.head === undefined ? TRUTH_MARKS.get(isMet)[1] : this.now());
    for (const [mark, { node, positive }] of this.marks) {
      mark.dataset.truth = logic.truth(node, positive);
      [mark.textContent, mark.ariaLabel] = TRUTH_MARKS.get(logic.truth(node, positive));
    }
    if (statement.kind === "rule") fill(this.tally, `Now: ${tallyWords(base, logic, gate)}`);
    if (this.picture) pixels.paintRule(this.picture);
  }

  /** The probability of the rule's conclusion, or the value of an ordered one. */
  now() {
    const { base, inference } = this.app;
    const variable = base.variableOf[this.gate.node];
    if (inference.isImpossible()) return "";
    if (variable.isOrdered) return variable.states[this.app.decision(variable)].label;
    return percent(inference.probability(this.gate.node));
  }
}
