// From the probabilities of a conclusion's states to the one that is chosen.

const TOLERANCE = 1e-12; // by which a probability may fall short of a threshold

/** The likeliest state, or the median of ordered ones, unless the file has `thresholds`. */
function decisionOf({ thresholds = [], isOrdered }, chances) {
  const fromUp = (state) => sumOf(chances.slice(state));
  if (chances.length === 2 && thresholds.length) {
    const [{ state, probability }] = thresholds;
    return chances[state] >= probability - TOLERANCE ? state : 1 - state;
  }
  if (!isOrdered) return argmax(chances);
  // A threshold overrules the median, and a higher one that is reached a lower one that is not.
  const reached = thresholds.filter((it) => fromUp(it.state) >= it.probability - TOLERANCE);
  const least = Math.max(0, ...reached.map(({ state }) => state));
  const most = thresholds.filter(({ state }) => state > least).map(({ state }) => state - 1);
  const median = chances.findLastIndex((_, state) => fromUp(state) > 0.5);
  return Math.max(least, Math.min(median, ...most));
}

/** What a value of an output gains when read hard, so that it wins from its threshold up. */
function headStart({ thresholds = [] }, state) {
  const { probability } = thresholds.find((it) => it.state === state) ?? {};
  return probability ? Math.log((1 - probability + TOLERANCE) / (probability - TOLERANCE)) : 0;
}

/** The number below which this share lies, if each value's chance is spread over its band. */
function quantileOf(numbers, chances, share) {
  const inner = numbers.slice(1).map((number, i) => (numbers[i] + number) / 2);
  const edges = [2 * numbers[0] - inner[0], ...inner, 2 * numbers.at(-1) - inner.at(-1)];
  const below = (state) => sumOf(chances.slice(0, state));
  const band = chances.findIndex((_, state) => below(state + 1) >= share);
  const part = (share - below(band)) / chances[band];
  const point = edges[band] + (edges[band + 1] - edges[band]) * part;
  return numbers[0] < 0 ? point : Math.max(point, 0);
}
