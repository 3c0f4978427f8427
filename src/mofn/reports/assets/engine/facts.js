// What the text entered for an input says. Controls, example rows and links all come through here,
// and it takes the values that the command line takes.

const NUMBER = /^([+-]?(?:\d+\.?\d*|\.\d+))(?:e([+-]?\d{1,6}))?\s*(%?)$/;
const PARTLY_KNOWN = "partly known: "; // and then a probability for each state

/**
 * A fact has its `text` and, unless that says nothing, the `chances` of the input's states. If it
 * is certain it has a `state`, and perhaps a `number`. If it cannot be read it has an `error`.
 */
function readFact(input, text, words) {
  const inState = (state) => ({ text, state, chances: certainly(input, state) });
  const spread = (chances) =>
    chances.includes(1) ? inState(chances.indexOf(1)) : { text, chances };
  const listed = input.states.findIndex((state) => state.text === text);
  if (listed >= 0) return inState(listed);
  const word = text.trim().toLowerCase().replace(/[–−]/g, "-");
  if (!word) return { text };
  const number = numberIn(input.unit === "%" ? word.replace(/\s*%$/, "") : word);
  if (words.gap.includes(word) || input.codes.includes(number === null ? word : number)) {
    if (input.blank === "no") return inState(0);
    return input.hasMissing ? inState(input.states.length - 1) : { text };
  }
  if (word.startsWith(PARTLY_KNOWN)) {
    const chances = word.slice(PARTLY_KNOWN.length).split(" ").map(Number);
    const fits = chances.length === input.states.length && chances.every((p) => p >= 0 && p <= 1);
    if (fits && sumOf(chances)) return spread(normalised(chances));
  }
  if (input.kind === "Category") return { text, error: `“${text}” is not one of its values.` };
  if (input.kind === "Number") {
    if (number === null) return { text, error: `Write a number${advice(word) ?? ", such as 52"}.` };
    if (isOutOfRange(input, number)) return { text, error: `Write a number ${input.range}.` };
    return { ...inState(stateOfNumber(input, number)), number };
  }
  const yes = words.yes.includes(word) ? 1 : words.no.includes(word) ? 0 : number;
  if (yes !== null && yes >= 0 && yes <= 1) return spread(yesNoChances(input, yes));
  if (yes > 1 && yes <= 100 && !word.endsWith("%"))
    return { text, error: `For ${word} in 100, write ${word}%.` };
  return { text, error: `Write a probability${advice(word) ?? " from 0% to 100%"}.` };
}

/** A fraction leaves it open whether the input is missing. */
function yesNoChances({ hasMissing, prior: [no, , missing] }, yes) {
  if (!hasMissing) return [1 - yes, yes];
  const share = yes === 0 ? 0 : no + missing ? missing / (no + missing) : 0.5;
  return [(1 - yes) * (1 - share), yes, (1 - yes) * share];
}

function numberIn(word) {
  const [, digits, exponent = 0, percent] = word.match(NUMBER) ?? [];
  const number = Number(`${digits}e${exponent - (percent ? 2 : 0)}`);
  return Number.isFinite(number) ? number : null;
}

/** A comma could stand before decimals or before thousands, so it is not guessed at. */
function advice(word) {
  return /\d,\d/.test(word) ? " without commas, and with a point before its decimals" : null;
}

function stateOfNumber({ cuts }, number) {
  return cuts.filter(({ at, isStrict }) => (isStrict ? number > at : number >= at)).length;
}

function isOutOfRange({ min, max }, number) {
  return number < (min ?? -Infinity) || number > (max ?? Infinity);
}

function isMissingState(input, state) {
  return input.hasMissing && state === input.states.length - 1;
}
