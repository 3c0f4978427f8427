// Finding inputs and rules by what is typed.

const COMPARISONS = { "≥": ">=", "≠": "!=", "==": "=" };

/** Text without the differences that people do not mean, such as spaces around `=`. */
function folded(text) {
  return text
    .normalize()
    .toLowerCase()
    .replace(/≥|≠|==/g, (sign) => COMPARISONS[sign])
    .replace(/\s*([<>!]?=|[<>])\s*/g, "$1")
    .replace(/\s+/g, " ")
    .trim();
}

function hasWords(text, search) {
  const haystack = folded(text);
  return folded(search)
    .split(" ")
    .every((word) => haystack.includes(word));
}

class RuleSearch {
  constructor(base) {
    this.base = base;
    this.spellings = base.atoms.map((atom) =>
      atom
        ? [atom.key, atom.key.replace("=", " "), ...atom.words, ...atom.notation].map(folded)
        : [],
    );
  }

  /**
   * The statements that match, those for the thing itself first. A search that is the whole of a
   * comparison, such as `type = 1` or `type 1`, finds just that, and not `type = 10` or `type = 3`.
   */
  find(statements, search) {
    const wanted = folded(search);
    const isNamed = (node) => node !== undefined && this.spellings[node].includes(wanted);
    const isComparison = (node) => this.base.atoms[node].key !== this.base.variableOf[node].name;
    const isWhole = this.spellings.some((_, node) => isNamed(node) && isComparison(node));
    const found = statements.filter((statement) => {
      const nodes = this.nodesOf(statement);
      if (isWhole) return nodes.some(isNamed);
      return hasWords(
        [...nodes.flatMap((node) => this.spellings[node]), statement.comment].join(" "),
        search,
      );
    });
    return largestFirst(found, ({ head }) => isNamed(head));
  }

  nodesOf({ head, node }) {
    return [head ?? node, ...linksInto(this.base, node).map(({ source }) => source)];
  }
}
