// The list of rules and constraints. Only the cards on view are built and refreshed.

const CARDS_A_PAGE = 24;

class RuleList {
  constructor(app) {
    this.app = app;
    const { rules, gates, constraints, table } = app.base;
    const ruleless = gates.filter((gate) => app.base.isRuleless(gate));
    // The file's shares are those of a rule's own M, and so void where a threshold moves that.
    const measured = ({ node }, i) =>
      table?.support.rules[i] ??
      (app.base.gateOf.get(node).shift ? { support: null, precision: null } : {});
    this.statements = [
      ...rules.map((rule, i) => ({ ...rule, notes: notesOf(rule, measured(rule, i)) })),
      ...ruleless.map(({ node }) => ({ kind: "otherwise", head: node, node })),
      ...constraints.map((constraint) => ({ ...constraint, notes: notesOf(constraint) })),
    ];
    this.cards = new Map(); // by statement, once it has been on view
    this.search = new RuleSearch(app.base);
    this.orders = this.possibleOrders();
    fill(
      byId("order"),
      [...this.orders.keys()].map((name) => element("option", {}, name)),
    );
    for (const id of ["find-rule", "order", "only-met"]) byId(id).oninput = () => this.refresh();
    byId("rules").hidden = !this.statements.length;
    const isOrdered = ({ node }) => app.base.variableOf[node].isOrdered;
    byId("met-note").hidden = this.statements.every(isOrdered);
    byId("rules-note").hidden = !this.statements.some(({ notes }) => notes?.has("support"));
    if (table)
      fill(
        byId("support-rows"),
        ` Both are measured on ${counted(table.support.rows, "row")} of the table.`,
      );
    fill(byId("never"), app.base.never.map(notice));
    byId("scores-note").hidden = !gates.some((gate) => gate.confidence && app.base.competes(gate));
  }

  /** For each order on offer, the number that sorts a statement, largest first. */
  possibleOrders() {
    const { base } = this.app;
    const depths = new Map(
      base.layers.flatMap((layer, depth) => layer.map((node) => [node, depth])),
    );
    const length = ({ node }) => base.gateOf.get(node).sources.length;
    const importance = (statement) => {
      const { head, node, kind } = statement;
      if (base.gateOf.get(node).kind === "score") return base.layers.length + (kind === "rule");
      return length(statement) && depths.get(head); // the constant rules of dead units come last
    };
    const orders = new Map([
      ["Conclusions first", importance],
      ["As written", () => 0],
      ["Likeliest now", ({ node }) => this.app.inference.probability(node)],
      ["Shortest", (statement) => -length(statement)],
    ]);
    for (const [key, note] of this.statements.flatMap(({ notes }) => [...(notes ?? [])])) {
      if (typeof note === "number") orders.set(`Highest ${key}`, ({ notes }) => notes?.get(key));
    }
    return orders;
  }

  /** List the rules for an atom, and then those that use it. */
  find(node) {
    byId("find-rule").value = this.app.base.atoms[node].key;
    byId("only-met").checked = false;
    this.refresh();
    goTo("rules");
  }

  refresh() {
    const found = this.matching();
    const all = this.statements.length;
    fill(byId("found"), found.length < all ? `${whole(found.length)} of ${whole(all)}` : null);
    const printed = `Only the ${whole(found.length)} of ${whole(all)} that were searched for.`;
    fill(byId("printed-filter"), found.length < all ? printed : null);
    if (found.length === this.shown?.length && found.every((each, i) => each === this.shown[i])) {
      for (const card of this.cards.values()) if (card.element.isConnected) card.refresh();
      return;
    }
    this.shown = found;
    showInPages(byId("cards"), found, CARDS_A_PAGE, (statement) => {
      if (!this.cards.has(statement)) this.cards.set(statement, new Card(this.app, statement));
      this.cards.get(statement).refresh();
      return this.cards.get(statement).element;
    });
  }

  matching() {
    const rank = [...this.orders.values()][byId("order").selectedIndex];
    const { base, logic } = this.app;
    const isMet = ({ kind, node }) =>
      kind === "otherwise" ? logic.truth(node) : logic.isMet(base.gateOf.get(node));
    const isWanted = (statement) => !byId("only-met").checked || isMet(statement);
    const sorted = largestFirst(
      this.statements.filter(isWanted),
      (each) => rank(each) ?? -Infinity,
    );
    const search = byId("find-rule").value.trim();
    return search ? this.search.find(sorted, search) : sorted;
  }
}

/** A rule's notes, in which what the table measured replaces what the file says. */
function notesOf(rule, measured = {}) {
  const notes = new Map([...rule.notes, ...Object.entries(measured)]);
  return new Map([...notes].filter(([, note]) => note !== null));
}
