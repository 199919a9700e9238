// The frame of the page, and which view it shows.

const [checkKind, checkWord] = {
  clean: data.findings.count ? ["doubtful", number(data.findings.count)] : ["good", "none"],
  errors: ["bad", plural(data.findings.errors, "error")],
  cannot_tell: ["doubtful", `${number(data.findings.count)}, incomplete`],
}[data.findings.verdict];

const [diffKind, diffWord] = {
  pass: ["good", "pass"],
  fail: ["bad", plural(data.changes?.regressions, "regression")],
  cannot_tell: ["doubtful", "incomplete"],
}[data.changes?.outcome ?? "pass"];

const leftOutCount = data.left_out.length + data.skipped.length + data.warnings.length;

const hasTraces = data.traces.count > 0;
const hasCode = data.counts.kernels > 0 || !hasTraces;

function leftOutView() {
  const parts = [
    ["Limits of this page", data.left_out],
    ["Skipped", data.skipped],
    ["Warnings", data.warnings],
  ];
  const card = ([title, list]) =>
    el(
      "section.card",
      el("h2", title),
      el(
        "ul",
        list.map((text) => el("li", text)),
      ),
    );
  const cards = parts.filter(([, list]) => list.length > 0).map(card);
  return cards.length > 0 ? cards : el("section.card", el("p", "Nothing was left out."));
}

const VIEWS = [
  hasTraces && {
    hash: "#traces",
    title: "Traces",
    badge: ["", number(data.traces.count)],
    build: tracesView,
  },
  hasCode && {
    hash: "#kernels",
    title: "Kernels",
    badge: ["", number(data.counts.kernels)],
    build: kernelTable,
  },
  data.changes && {
    hash: "#changes",
    title: "Changes",
    badge: [diffKind, diffWord],
    build: changesView,
  },
  hasCode && {
    hash: "#findings",
    title: "Findings",
    badge: [checkKind, checkWord],
    build: findingsView,
  },
  {
    hash: "#left-out",
    title: "Left out",
    badge: [data.has_failure ? "bad" : "", leftOutCount ? plural(leftOutCount, "note") : "nothing"],
    build: leftOutView,
  },
].filter(Boolean);

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

const THEME_KEY = "gfxlens-theme";

/** A sandboxed page has no storage, and the theme is then not kept. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function setTheme(isDark) {
  document.documentElement.classList.toggle("dark", isDark);
  redrawCharts();
}

const content = el("main");
let openView = null;
let routings = 0;

async function route() {
  const hash = location.hash;
  const [path] = hash.split("?");
  const kernel = kernelsByHash.get(path) ?? kernels[/^#kernel\/(\d+)$/.exec(path)?.[1]];
  const view = VIEWS.find((each) => each.hash === path) ?? VIEWS[0];
  if (openView) openView.scrollY = scrollY;
  const turn = ++routings;
  const opened = kernel && (await kernelView(kernel));
  if (!opened) {
    // A view is kept, with its filters and its order, for when the reader comes back.
    if (hash !== path && hash !== view.lastHash) view.node = null;
    else if (view.node && view.lastHash) history.replaceState(null, "", view.lastHash);
    view.node ??= el("", await view.build());
  }
  if (turn !== routings) return;
  const isLost = path.startsWith("#kernel/") && !kernel;
  content.replaceChildren(el("", isLost && lostLink("kernel"), opened ? opened.nodes : view.node));
  openView = opened ? null : view;
  VIEWS.forEach((each) => (each.link.ariaCurrent = each === openView ? "page" : null));
  document.title = `${kernel?.label ?? baseName(data.title)} \u2013 gfxlens`;
  scrollTo(0, openView?.scrollY ?? 0);
  dropDetachedCharts();
  opened?.start();
}

for (const view of VIEWS)
  view.link = el(
    "a",
    { href: view.hash },
    view.title,
    " ",
    el(`span.tag.${view.badge[0]}`, view.badge[1]),
  );
function toggleTheme() {
  const isDark = !document.documentElement.classList.contains("dark");
  setTheme(isDark);
  withStorage((storage) => storage.setItem(THEME_KEY, isDark ? "dark" : "light"));
}

document.body.append(
  el(
    "header",
    el("b", "gfxlens"),
    el("span.input", { title: data.title }, data.title),
    el(
      "nav",
      VIEWS.map((view) => view.link),
    ),
    el("button", { onclick: toggleTheme }, "Light or dark"),
  ),
  content,
  el(
    "footer",
    `gfxlens ${data.version}. Occupancy is computed and cycles are modelled; `,
    hasTraces
      ? "what is marked as measured is read from a trace."
      : "nothing was measured on a GPU.",
  ),
  tooltip,
);
const chosenTheme = withStorage((storage) => storage.getItem(THEME_KEY));
setTheme(chosenTheme ? chosenTheme === "dark" : prefersDark.matches);
prefersDark.onchange = () => setTheme(prefersDark.matches);
onhashchange = ({ oldURL }) => {
  const { hash } = new URL(oldURL);
  if (hash.split("?")[0] === openView?.hash) openView.lastHash = hash;
  route();
};
route();
