// The table of kernels, with its filters.

// The order of `Row` in kernels.rs.
const ROW_TEXTS = [
  "target",
  "label",
  "name",
  "tiles",
  "id",
  "origin",
  "limit",
  "vgprText",
  "nextStep",
  "timeText",
];
const ROW_COUNTS = [
  "size",
  "slots",
  "vgprs",
  "ldsBytes",
  "vgprSpills",
  "sgprSpills",
  "scratchBytes",
  "toNextStep",
  "errors",
  "otherFindings",
  "isStub",
  "timeShare",
  "isFitting",
];

const kernels = data.rows.map(([texts, counts, waves], row) => {
  const kernel = { row, waves, code: data.codes[row] };
  ROW_TEXTS.forEach((name, at) => (kernel[name] = data.texts[texts[at]]));
  ROW_COUNTS.forEach((name, at) => (kernel[name] = counts[at]));
  return kernel;
});

const namesakes = new Map();
const fullLabel = (kernel) => `${kernel.target} ${kernel.label}`;
kernels.forEach((kernel) => namesakes.set(fullLabel(kernel), namesakes.has(fullLabel(kernel))));
const otherTiles = ({ tiles, label }) =>
  tiles
    .split(" ")
    .filter((tile) => !label.split(" ").includes(tile))
    .join(" ");
const isRepeated = (kernel) => namesakes.get(fullLabel(kernel));

// A link names a kernel by its target and ID, which a rebuild keeps. Further copies are numbered.
const kernelsByHash = new Map();
const copies = new Map();
for (const kernel of kernels) {
  const name = `#kernel/${encodeURIComponent(kernel.target)}/${kernel.id}`;
  copies.set(name, (copies.get(name) ?? 0) + 1);
  kernel.hash = copies.get(name) > 1 ? `${name}/${copies.get(name)}` : name;
  kernelsByHash.set(kernel.hash, kernel);
}

/** `position` is that of the instruction to select. */
function kernelLink(row, text, position) {
  const query = position ? `?${new URLSearchParams({ at: position })}` : "";
  const href = kernels[row] && kernels[row].hash + query;
  return href == null ? text : el("a", { href }, text);
}
const isNearAStep = (kernel) =>
  kernel.toNextStep != null && kernel.toNextStep <= data.counts.near_registers;
const quietIfZero = (count, kind, text = number(count)) =>
  el(`span.${count ? kind : "faint"}`, text);

function wavesCell({ waves, slots }) {
  if (waves == null) return "?";
  return [el(`span.${waves ? "" : "bad"}`, `${number(waves)} of ${slots}`), meter(waves / slots)];
}

function spillsCell({ vgprSpills, sgprSpills }) {
  return [
    quietIfZero(vgprSpills, "bad"),
    sgprSpills > 0 && el("span.doubtful", ` + ${sgprSpills} SGPR`),
  ];
}

// `by` is what a column sorts on. Where `isFalling`, the largest comes first.
const COLUMNS = [
  { title: "Target", by: (k) => k.target, cell: (k) => k.target },
  {
    title: "Kernel",
    kind: "name",
    by: (k) => k.label,
    cell: (k) => [
      kernelLink(k.row, k.label),
      " ",
      el("span.faint", otherTiles(k) || (isRepeated(k) && k.origin)),
      k.isStub ? el("span.tag", "stub") : null,
    ],
  },
  {
    title: "Measured time",
    kind: "number",
    isFalling: true,
    isOptional: true,
    by: (k) => k.timeShare,
    cell: (k) => k.timeText && [k.timeText, meter(k.timeShare)],
  },
  {
    title: "Size",
    kind: "number",
    isFalling: true,
    by: (k) => k.size,
    cell: (k) => (k.isFitting ? "at most " : "") + number(k.size),
  },
  { title: "Waves", kind: "number", by: (k) => k.waves, cell: wavesCell },
  { title: "Limit", by: (k) => k.limit, cell: (k) => k.limit },
  { title: "VGPRs", kind: "number", isFalling: true, by: (k) => k.vgprs, cell: (k) => k.vgprText },
  {
    title: "LDS",
    kind: "number",
    isFalling: true,
    by: (k) => k.ldsBytes,
    cell: (k) => quietIfZero(k.ldsBytes, ""),
  },
  {
    title: "Spills",
    kind: "number",
    isFalling: true,
    by: (k) => (k.vgprSpills == null ? null : k.vgprSpills * 1e6 + k.sgprSpills),
    cell: spillsCell,
  },
  {
    title: "Scratch",
    kind: "number",
    isFalling: true,
    isOptional: true,
    by: (k) => k.scratchBytes,
    cell: (k) => quietIfZero(k.scratchBytes, "doubtful"),
  },
  {
    title: "Next step",
    by: (k) => k.toNextStep,
    cell: (k) => el(`span.${isNearAStep(k) ? "good" : ""}`, k.nextStep),
  },
  {
    title: "Matrix busy",
    kind: "number",
    isOptional: true,
    by: (k) => k.code?.matrix_efficiency,
    cell: ({ code }) =>
      code?.matrix_percent && [code.matrix_percent, meter(code.matrix_efficiency, "matrix")],
  },
  {
    title: "Findings",
    kind: "number",
    isFalling: true,
    isOptional: true,
    by: (k) => k.errors * 1e6 + k.otherFindings,
    cell: (k) =>
      k.errors + k.otherFindings > 0 &&
      quietIfZero(k.errors + k.otherFindings, k.errors ? "bad" : "doubtful"),
  },
].filter((column) => !column.isOptional || kernels.some(column.by));

// Each with its count among all kernels, listed or not.
const FILTERS = [
  ["Spilling", data.counts.spilling, (k) => k.vgprSpills > 0 || k.sgprSpills > 0],
  [
    `Within ${data.counts.near_registers} registers of a step`,
    data.counts.near_a_step,
    isNearAStep,
  ],
  ["Cannot launch", data.counts.cannot_launch, (k) => k.waves === 0],
  ["With findings", data.counts.with_findings, (k) => k.errors + k.otherFindings > 0],
  ["With code", data.counts.with_code, (k) => k.code?.packed],
].filter(([, count], at) => count > 0 && (at < 4 || count < data.counts.kernels));

/** `short_id` of name.rs. The table has no room for mangled names, but a whole one gives its ID. */
function shortId(mangled) {
  const step = (hash, byte) => Math.imul(hash ^ byte, 0x01000193);
  return (new TextEncoder().encode(mangled).reduce(step, 0x811c9dc5) >>> 8)
    .toString(16)
    .padStart(6, "0");
}

/** As `-k` does, it ignores blanks, and takes `*` for any text and `^` and `$` for the ends. */
function textTest(typed) {
  const squeezed = (text) => text.toLowerCase().replaceAll(" ", "");
  const pieces = squeezed(typed).split("*");
  const matches = (text) => {
    let from = 0;
    return pieces.every(
      (piece) => (from = text.indexOf(piece, from)) >= 0 && (from += piece.length) >= 0,
    );
  };
  // Most texts stand in many rows.
  const known = new Map();
  const passes = (text) =>
    known.get(text) ?? known.set(text, matches(`^${squeezed(text)}$`)).get(text);
  const id = typed.trim().startsWith("_Z") && shortId(typed.trim());
  return (k) => k.id === id || [k.label, k.name, k.tiles, k.id, k.target, k.origin].some(passes);
}

/** What is unknown comes last either way. */
function sorted(list, { by }, isFalling) {
  const compare = ([a], [b]) =>
    (a == null) - (b == null) || ((a > b) - (a < b)) * (isFalling ? -1 : 1);
  return list
    .map((kernel) => [by(kernel), kernel])
    .sort(compare)
    .map(([, kernel]) => kernel);
}

function kernelTable() {
  const [results, status] = [el(""), el("span.status", { role: "status" })];
  const search = el("input", {
    type: "search",
    placeholder: "Filter by name, ID or file",
    ariaLabel: "Filter",
  });
  const targets = [...new Set(kernels.map((kernel) => kernel.target))].sort();
  const target = el(
    "select",
    { ariaLabel: "Target" },
    new Option("All targets", ""),
    targets.map((name) => new Option(name)),
  );
  const boxes = FILTERS.map(() => el("input", { type: "checkbox" }));
  let order = null;

  const header = (column) => {
    const isOn = order?.column === column;
    const onclick = () => {
      order = { column, isFalling: isOn ? !order.isFalling : column.isFalling };
      update();
      results.querySelector("[aria-sort] button").focus();
    };
    const ariaSort = isOn ? (order.isFalling ? "descending" : "ascending") : null;
    return el(`th.${column.kind ?? ""}`, { ariaSort }, el("button", { onclick }, column.title));
  };
  const row = (kernel) =>
    el(
      "tr",
      { title: `${kernel.name}\nin ${kernel.origin}` },
      COLUMNS.map(({ kind, cell }) => el(`td.${kind ?? ""}`, cell(kernel))),
    );
  const table = (shown) =>
    el(
      ".scrolls",
      el("table.kernels", el("thead", el("tr", COLUMNS.map(header))), el("tbody", shown.map(row))),
    );

  const state = linkState();
  search.value = state.get("name") ?? "";
  target.value = targets.includes(state.get("target")) ? state.get("target") : "";
  FILTERS.forEach(([title], at) => (boxes[at].checked = state.has(title)));
  const column = COLUMNS.find(({ title }) => title === state.get("sort"));
  if (column) order = { column, isFalling: state.has("falling") };

  function update() {
    setLinkState("#kernels", {
      name: search.value,
      target: target.value,
      ...Object.fromEntries(FILTERS.map(([title], at) => [title, boxes[at].checked])),
      sort: order?.column.title,
      falling: order?.isFalling,
    });
    const tests = FILTERS.filter((_, at) => boxes[at].checked).map((filter) => filter[2]);
    if (target.value) tests.push((kernel) => kernel.target === target.value);
    if (search.value) tests.push(textTest(search.value));
    let list = kernels.filter((kernel) => tests.every((test) => test(kernel)));
    if (order) list = sorted(list, order.column, order.isFalling);
    const part = list.length < data.counts.kernels ? `${number(list.length)} of ` : "";
    const first = kernels[0]?.timeText ? "the most measured time" : "those most in need";
    status.textContent =
      part + plural(data.counts.kernels, "kernel") + (order ? "" : `, ${first} first`);
    results.replaceChildren(inPortions(list, 100, table));
  }
  update();

  const chips = FILTERS.map(([title, count], at) =>
    el("label.chip", boxes[at], title, el("b", number(count))),
  );
  return el(
    "section.card",
    el(".controls", { oninput: update }, search, targets.length > 1 && target, chips, status),
    results,
    data.launch && el("p.faint", data.launch),
  );
}
