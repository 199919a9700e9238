// What every view uses. Text from the data reaches the page through `el` alone, as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);

/** `el("td.number", { title }, ...children)`. Children that are null or false are left out. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")),
  ).json();
}

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const number = (value) => (value == null ? "?" : numbers.format(value));
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(100 * share)}%`;
const sentences = (list, kind = "") => list.map((sentence) => el(`p.${kind}`, sentence));
const baseName = (path) => path.split(/[\\/]/).pop();

const factList = (facts) =>
  el(
    "dl.facts",
    facts.map(([label, text]) => [el("dt", label), el("dd", text)]),
  );

function meter(share, kind = "") {
  const filled = el("span");
  filled.style.width = `${Math.min(100, 100 * share)}%`;
  return el(`span.meter.${kind}`, filled);
}

// What scrolls sideways must take the focus, or the keyboard could not scroll it.
const overflows = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (target.scrollWidth > target.clientWidth) target.tabIndex = 0;
    else target.removeAttribute("tabindex");
    if (!target.isConnected) overflows.unobserve(target);
  }
});

function scrolling(content) {
  const host = el(".scrolls", content);
  overflows.observe(host);
  return host;
}

/** On a narrow screen a row becomes a block, in which a figure stands behind its `title`. */
function titledCell(kind, title, content) {
  const cell = el(`td.${kind}`, content);
  cell.dataset.title = title;
  return cell;
}

/** A title that starts with `#` heads numbers. A row is its cells and what a click on it does. */
function grid(titles, rows) {
  const kinds = titles.map((title) => (title.startsWith("#") ? "number" : ""));
  const row = ({ cells, action, isCurrent }) => {
    const node = el(
      "tr",
      { ariaCurrent: isCurrent ? "true" : null },
      cells.map((cell, at) => titledCell(kinds[at], titles[at].replace("#", ""), cell)),
    );
    if (action) {
      // A handler that returns false would cancel the key.
      const onkeydown = (event) => {
        if (event.key === "Enter") action();
      };
      Object.assign(node, { tabIndex: 0, onclick: action, onkeydown }).classList.add("active");
    }
    return node;
  };
  const head = el(
    "tr",
    titles.map((title, at) => el(`th.${kinds[at]}`, title.replace("#", ""))),
  );
  const hasTitles = titles.some(Boolean);
  return scrolling(el("table.stacks", hasTitles && el("thead", head), el("tbody", rows.map(row))));
}

/** Shows what `render` makes of the first items, and more of them on request. */
function inPortions(items, portion, render) {
  const host = el("", { tabIndex: -1 });
  const show = (count) => {
    const more = Math.min(portion * 5, items.length - count);
    const onclick = () => {
      show(count + more);
      host.querySelectorAll("tbody tr, .finding")[count]?.querySelector("a")?.focus();
      if (!host.contains(document.activeElement)) host.focus({ preventScroll: true });
    };
    const button = el(
      "button.more",
      { onclick },
      `Show ${number(more)} more of ${number(items.length)}`,
    );
    host.replaceChildren(render(items.slice(0, count)), ...(more > 0 ? [button] : []));
  };
  show(portion);
  return host;
}

// Firefox does not scroll to what takes the focus while a sliver of it shows.
addEventListener("focusin", ({ target }) => {
  const isByKey = target.matches?.(":focus-visible") && target.tabIndex >= 0;
  if (isByKey && !target.closest(".code")) target.scrollIntoView({ block: "nearest" });
});

const arrowKeys = (step) => (event) => {
  const direction = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1 }[event.key];
  if (!direction || event.altKey) return;
  event.preventDefault();
  step(direction);
};

/** The part of the link behind `?`, which holds the state of a view. */
const linkState = () => new URLSearchParams(location.hash.split("?")[1]);

/** Changes some values, and drops the empty ones. It adds no entry to the history. */
function setLinkState(view, changes) {
  const kept = location.hash.split("?")[0] === view ? Object.fromEntries(linkState()) : {};
  const entries = Object.entries({ ...kept, ...changes }).filter(([, value]) => value);
  const query = String(new URLSearchParams(entries));
  history.replaceState(null, "", query ? `${view}?${query}` : view);
}

const lostLink = (what) =>
  el("p.bad", { role: "alert" }, `The linked ${what} is not in this report.`);

const tooltip = el(".tooltip", { hidden: true, role: "tooltip" });
for (const motion of ["wheel", "touchmove", "keydown"])
  addEventListener(motion, () => (tooltip.hidden = true), { passive: true });

// A tap leaves no pointer that could move away, so a tooltip goes when the page has scrolled under it.
let tooltipScrollY = 0;
addEventListener("scroll", () => (tooltip.hidden ||= scrollY !== tooltipScrollY), {
  passive: true,
});

function showTooltip(x, y, lines) {
  tooltipScrollY = scrollY;
  tooltip.hidden = !lines;
  if (!lines) return;
  tooltip.replaceChildren(el("", lines));
  const { width, height } = tooltip.getBoundingClientRect();
  tooltip.style.left = `${Math.max(4, Math.min(x + 14, innerWidth - width - 20))}px`;
  tooltip.style.top = `${y + height + 30 < innerHeight ? y + 20 : y - height - 12}px`;
}
