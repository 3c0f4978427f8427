// The control of one input. It offers "unknown", and then shows what the other facts suggest.

const FAR = 50; // times its largest cut, a number is probably in another unit

function canBeNegative({ cuts, min, codes }) {
  return (min === null ? cuts[0].at <= 0 : min < 0) || codes.some((code) => code < 0);
}

class Control {
  constructor(app, input) {
    Object.assign(this, { app, input });
    this.note = element("span.note", {});
    this.error = element("p.error", { id: `error-${input.index}`, role: "alert" });
    this.remark = element("p.hint", {});
    const unit = input.unit ? element("span.unit", {}, ` (${input.unit})`) : null;
    const controls = input.kind === "Category" ? [this.makeList()] : this.makeSwitchAndField();
    this.element = element(
      "div.input",
      { role: "group", ariaLabel: input.label },
      element("div.line", {}, element("span.name", {}, input.label, unit), this.note),
      element("div.controls", {}, controls),
      this.error,
      this.remark,
    );
  }

  enter(text) {
    this.app.enter([[this.input, text]]);
  }

  makeList() {
    const { label: name, states } = this.input;
    const options = [{ label: "unknown" }, ...states].map(({ label }) =>
      element("option", {}, label),
    );
    this.list = element("select", { ariaLabel: name, autocomplete: "off" }, options);
    this.list.onchange = () => this.enter(states[this.list.selectedIndex - 1]?.text ?? "");
    return this.list;
  }

  makeSwitchAndField() {
    const { label: name, kind, states, index, range } = this.input;
    const isNumber = kind === "Number";
    const offered = [...states.keys()].filter(
      (state) => !isNumber || isMissingState(this.input, state),
    );
    this.segments = [undefined, ...offered].map((state) => {
      const { label = "unknown", text = "" } = states[state] ?? {};
      return { state, ...segment(`input-${index}`, label, () => this.enter(text)) };
    });
    this.field = element("input", {
      type: "text",
      autocomplete: "off",
      // A keypad may have no minus and no percent sign.
      inputMode: isNumber && !canBeNegative(this.input) ? "decimal" : "text",
      placeholder: isNumber ? (range ?? "a number") : "or % yes",
      ariaLabel: isNumber ? name : `Probability of yes for ${name}`,
      oninput: () => this.enter(this.field.value),
    });
    this.field.setAttribute("aria-describedby", this.error.id);
    return [
      element(
        "span.switch",
        {},
        this.segments.map(({ label }) => label),
      ),
      this.field,
    ];
  }

  focus() {
    const isYesNo = this.input.kind === "YesNo";
    (this.list ?? (isYesNo ? this.segments[0].radio : this.field)).focus();
  }

  refresh() {
    const { text = "", chances, state, error } = this.app.facts.get(this.input) ?? {};
    const isPartial = chances && state === undefined;
    this.element.classList.toggle("known", Boolean(chances));
    const message = error ? `${error} Until then it counts as unknown.` : "";
    if (this.error.textContent !== message) this.error.textContent = message;
    this.note.textContent = state === undefined ? this.suggestion() : this.interval(state);
    const formerly = this.app.formerly(this.input);
    this.element.classList.toggle("changed", Boolean(formerly));
    const was = formerly ? `Was ${valueWords(this.input, formerly)}. ` : "";
    this.remark.textContent = was + this.doubt();
    if (this.list) {
      this.list.selectedIndex = isPartial || error ? -1 : (state ?? -1) + 1;
      return;
    }
    const chosen = !isPartial && !error && this.segments.find((each) => each.state === state);
    for (const each of this.segments) each.radio.checked = each === chosen;
    const isTyping = document.activeElement === this.field && this.field.value === text;
    if (!isTyping) this.field.value = chosen ? "" : text;
    this.field.ariaInvalid = Boolean(error);
  }

  interval(state) {
    const hasNumber = this.app.facts.get(this.input).number !== undefined;
    return hasNumber ? this.input.states[state].label : "";
  }

  /** What may be amiss with a number that could be read. */
  doubt() {
    const { text, number } = this.app.facts.get(this.input) ?? {};
    if (number === undefined) return "";
    if (text.includes("%") && this.input.unit !== "%")
      return `${text.trim()} is read as ${number}.`;
    const cuts = this.input.cuts.map(({ at }) => at);
    const isHuge = Math.abs(number) > FAR * Math.max(1, ...cuts.map(Math.abs));
    if (this.input.range || !(isHuge || (number < 0 && !canBeNegative(this.input)))) return "";
    return `Check this: the rules compare it with ${span([cuts[0], cuts.at(-1)])}.`;
  }

  /** A number speaks of the cut nearest its median, and a category of its likeliest value. */
  suggestion() {
    const { kind, states, cuts, prior, hasMissing, hasPrior } = this.input;
    if (!hasPrior && !this.app.facts.has(this.input)) return "";
    const chances = this.app.inference.chances(this.input);
    const say = (chance, label) => `${label}: ${percent(chance, 0)}`;
    if (kind === "Category") return say(Math.max(...chances), states[argmax(chances)].label);
    const missing = hasMissing ? `, ${say(chances.at(-1), "missing")}` : "";
    if (kind === "YesNo") return say(chances[1], "yes") + missing;
    const reaching = (shares, cut) => sumOf(shares.slice(cut + 1, cuts.length + 1));
    const cut = argmax(cuts.map((_, i) => -Math.abs(reaching(prior, i) - 0.5)));
    return (
      say(
        reaching(chances, cut),
        cuts[cut].isStrict ? `above ${cuts[cut].at}` : `${cuts[cut].at} or more`,
      ) + missing
    );
  }
}
