// The case in the page's address, so that it can be shared, and survives Back and a reload:
// #income=52&employed=yes?row=12&hard=1

class Address {
  constructor(app) {
    this.app = app;
    window.onhashchange = () => this.open();
    byId("copy-link").onclick = () => this.copy();
    byId("copy-link").hidden = location.protocol === "about:"; // in a notebook's frame
  }

  open() {
    const { app } = this;
    const [facts, options] = `${location.hash.slice(1)}?`
      .split("?", 2)
      .map((part) => new URLSearchParams(part));
    const names = new Set(app.base.inputs.map(({ name }) => name));
    const strangers = [...facts.keys()].filter((name) => !names.has(name));
    const example =
      app.base.table?.examples.find(({ row }) => row === Number(options.get("row"))) ?? null;
    app.conclusion =
      app.conclusions.find(({ name }) => name === options.get("about")) ?? app.conclusions[0];
    app.fix(options.getAll("fixed"));
    app.readHard(options.has("hard"));
    app.restart({ entries: app.base.inputs.map(({ name }) => facts.get(name)), example });
    if (strangers.length)
      fill(
        byId("link-note"),
        `The link names ${listed(strangers)}, which these rules do not know.`,
      );
  }

  hash() {
    const { base, facts, example, fixed, hard, conclusion, conclusions } = this.app;
    const entered = base.inputs.filter((input) => facts.has(input));
    const options = new URLSearchParams();
    if (example) options.set("row", example.row);
    for (const input of fixed) if (!input.fixed) options.append("fixed", input.name);
    if (hard) options.set("hard", 1);
    if (conclusion !== conclusions[0]) options.set("about", conclusion.name);
    const pairs = new URLSearchParams(entered.map((input) => [input.name, facts.get(input).text]));
    return `#${pairs}?${options}`.replace(/\?$/, "");
  }

  save() {
    fill(byId("link-note"));
    clearTimeout(this.retry);
    const hash = this.hash();
    if (hash === (location.hash || "#") || location.protocol === "about:") return;
    try {
      history.replaceState(null, "", hash);
    } catch {
      this.retry = setTimeout(() => this.save(), 1000); // browsers limit how often it may change
    }
  }

  async copy() {
    const link = new URL(this.hash(), location.href).href;
    try {
      await navigator.clipboard.writeText(link);
      const reach =
        location.protocol === "file:"
          ? "It points to a file on this computer. To share the case, send the file too, " +
            "and have the part from # added to its address."
          : "It works for whoever can open this address.";
      fill(byId("link-note"), `Copied, with the facts. ${reach}`);
    } catch {
      const field = element("input", {
        type: "text",
        value: link,
        readOnly: true,
        ariaLabel: "Link to this case",
      });
      fill(byId("link-note"), field);
      field.select();
    }
  }
}
