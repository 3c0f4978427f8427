// Numbers, facts and rules in plain words.

function whole(count) {
  return count.toLocaleString("en");
}

function counted(count, noun) {
  return `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** A percentage that is never a 0 or a 100 that the number is not. */
function percent(share, digits = 1) {
  if (share === 0 || share === 1) return `${100 * share}%`;
  const least = 10 ** -digits;
  if (100 * share < least / 2) return `<${least.toFixed(digits)}%`;
  if (100 * share >= 100 - least / 2) return `>${(100 - least).toFixed(digits)}%`;
  return `${(100 * share).toFixed(digits)}%`;
}

/** A threshold, with all its digits. */
function fromWords(probability) {
  return `from a probability of ${Number((100 * probability).toPrecision(12))}%`;
}

function signed(number) {
  return String(Number(number.toPrecision(3))).replace(/^-/, "−");
}

/** `3`, or `1 to 3`. */
function span(ends) {
  return [...new Set(ends)].join(" to ");
}

/** An outcome within a sentence, where a bare `no` would be misread. */
function quoted(label) {
  return `“${label}”`;
}

function listed(names, most = 8) {
  const rest = names.length > most ? [`${whole(names.length - most)} more`] : [];
  return new Intl.ListFormat("en-GB").format([...names.slice(0, most), ...rest]);
}

/** What is known of an input: `52 kg`, `yes`, `70% yes`. */
function valueWords(input, { state, number, chances }) {
  if (number !== undefined) return withUnit(number, input);
  if (state !== undefined) return input.states[state].label;
  if (!chances) return "unknown";
  return input.kind === "YesNo" ? `${percent(chances[1], 0)} yes` : "partly known";
}

function withUnit(number, { unit }) {
  return unit ? `${number} ${unit}` : String(number);
}

/** `income: 52`, with the value in bold. */
function factWords(input, fact) {
  return [`${input.label}: `, element("b", {}, valueWords(input, fact))];
}

/** A number to about a hundredth of the span of a numeric output's values. */
function rounded(number, numbers) {
  const decimals = 2 - Math.floor(Math.log10(Math.abs(numbers.at(-1) - numbers[0])));
  return number.toFixed(Math.min(Math.max(decimals, 0), 100)).replace(/^-/, "−");
}

/** An atom, or if not `positive` its negation: `age is below 45`. */
function atomWords(base, node, positive = true) {
  return base.atoms[node].words[positive ? 0 : 1];
}

/** A member of a rule: one that has words of its own, or else one whose members are to follow. */
function memberWords(base, node, positive) {
  const words = base.atoms[node]?.words ?? base.gateOf.get(node).words;
  if (words) return words[positive ? 0 : 1];
  return `${positive ? "" : "not: "}${bodyWords(base, base.gateOf.get(node))}`;
}

/** What a gate asks of the list of its members: `at least 2 of these hold`. */
function bodyWords(base, gate) {
  const { members, needs } = base.bodyOf(gate);
  const weights = members.map(({ weight }) => weight);
  const total = sumOf(weights);
  const hold = needs === 1 ? "holds" : "hold";
  if (needs > 0 && needs <= total) {
    if (members.length === 1) return "this holds";
    if (needs > total - weights.at(-1)) return "all of these hold";
    if (needs <= weights.at(-1)) return "any of these holds";
  }
  if (total === members.length) return `at least ${needs} of these ${hold}`;
  return `these add up to at least ${needs}`;
}

/** Where a gate stands, read hard: `count 1, needs 2`, or against rivals `count 3, score 1.5`. */
function tallyWords(base, logic, gate) {
  const variable = base.variableOf[gate.node];
  const count = `count ${span(logic.ranges.get(gate).map((excess) => excess + gate.needs))}`;
  if (variable.isOrdered) return count;
  const score = base.competes(gate) ? `; score ${span(logic.scores(gate).map(signed))}` : "";
  const moved = score && variable.thresholds.length ? ". The threshold decides, not the count" : "";
  return `${count}, needs ${base.bodyOf(gate).needs}${score}${moved}`;
}
