// Building elements. Names reach the page only as text nodes and attribute values, never as markup.

function byId(id) {
  return document.getElementById(id);
}

/** `element("button.link", {onclick}, "text", child)`. Children may be lists, or null for none. */
function element(tag, { dataset, ...properties }, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = Object.assign(document.createElement(name), properties);
  if (classes.length) made.classList.add(...classes);
  Object.assign(made.dataset, dataset);
  return fill(made, children);
}

function svgElement(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  return fill(made, children);
}

function fill(container, ...children) {
  container.replaceChildren(...children.flat(Infinity).filter((child) => child !== null));
  return container;
}

/** Text that may wrap after an underscore, rather than in the middle of a word. */
function wrapping(text) {
  return text.split(/(?<=_)/).map((part, i) => [i ? element("wbr", {}) : null, part]);
}

function hint(...text) {
  return element("p.hint", {}, text);
}

/** The first few of some lines, and the rest behind "and 3 more". `group` puts lines together. */
function firstFew(lines, most, group) {
  const rest = lines.slice(most);
  const summary = element("summary", {}, `and ${whole(rest.length)} more`);
  const folded = rest.length ? element("details.rest", {}, summary, group(rest)) : null;
  return [group(lines.slice(0, most)), folded];
}

/** A bar that is filled to a share. Its number must stand beside it. */
function bar(share) {
  return element("span.bar", { style: `--share: ${share.toFixed(4)}` });
}

/** A radio button that looks like a part of a switch. */
function segment(group, label, onchange) {
  const radio = element("input", { type: "radio", name: group, autocomplete: "off", onchange });
  return { radio, label: element("label", {}, radio, label) };
}

/** A frame in which something too wide scrolls, by keyboard too. */
function scrolling(ariaLabel, content) {
  const frame = element("div.scrolling", { role: "group", ariaLabel, tabIndex: 0 }, content);
  const note = element("p.hint.sideways", { hidden: true }, "Scroll sideways for the rest →");
  new ResizeObserver(() => (note.hidden = frame.scrollWidth <= frame.clientWidth)).observe(frame);
  return element("div", {}, note, frame);
}

function notice(text) {
  return element("p.notice", {}, text);
}

/** A table of text, with a heading for each column and at the start of each line. */
function tableOf(kind, headings, lines, isCurrent = () => false) {
  const head = element(
    "tr",
    {},
    headings.map((text) => element("th", { scope: "col" }, text)),
  );
  const rows = lines.map(([name, ...cells], i) =>
    element(
      "tr",
      { ariaCurrent: isCurrent(i) },
      element("th", { scope: "row" }, name),
      cells.map((cell) => element("td", {}, cell)),
    ),
  );
  return element(`table.${kind}`, {}, element("thead", {}, head), element("tbody", {}, rows));
}

/** Bring a section into view, and the keyboard's focus to it. */
function goTo(id) {
  byId(id).focus({ preventScroll: true });
  byId(id).scrollIntoView();
}

/** Fill a container with the first few items, and a button that brings more. */
function showInPages(container, items, size, build) {
  let shown = 0;
  const more = element("button.more", {});
  function showMore() {
    const added = items.slice(shown, (shown += size)).map(build);
    more.remove();
    more.textContent = `Show more (${whole(items.length - shown)} left)`;
    container.append(...added, ...(shown < items.length ? [more] : []));
    return added;
  }
  more.onclick = () => Object.assign(showMore()[0], { tabIndex: -1 }).focus();
  container.replaceChildren();
  showMore();
}
