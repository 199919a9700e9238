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
  "isLowered",
];

const kernels = data.rows.map(([texts, counts, waves], row) => {
  const kernel = { row, waves, code: data.codes[row] };
  ROW_TEXTS.forEach((name, at) => (kernel[name] = data.texts[texts[at]]));
  ROW_COUNTS.forEach((name, at) => (kernel[name] = counts[at]));
  return kernel;
});

const regressedRows = new Set(data.changes?.regressed_rows);
const changedRows = new Set(data.changes?.changed_rows);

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
  return href == null
    ? text
    : el("a", { href, title: `${kernels[row].name}\nin ${kernels[row].origin}` }, text);
}
const isNearAStep = (kernel) =>
  kernel.toNextStep != null && kernel.toNextStep <= data.counts.near_registers;
const quietIfZero = (count, kind, text = number(count)) =>
  el(`span.${count ? kind : "faint"}`, text);

function wavesCell({ waves, slots, isLowered }) {
  if (waves == null) return "?";
  const text = `${isLowered ? "*" : ""}${number(waves)} of ${slots}`;
  return [el(`span.${waves ? "" : "bad"}`, text), meter(waves / slots)];
}

function spillsCell({ vgprSpills, sgprSpills }) {
  return [
    quietIfZero(vgprSpills, "bad"),
    sgprSpills > 0 && el("span.doubtful", ` + ${sgprSpills} SGPR`),
  ];
}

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
      regressedRows.has(k.row) && el("span.tag.bad", "regressed"),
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
  ["regressed", "Regressed", regressedRows.size, (k) => regressedRows.has(k.row)],
  ["spilling", "Spilling", data.counts.spilling, (k) => k.vgprSpills > 0 || k.sgprSpills > 0],
  [
    "near",
    `Within ${data.counts.near_registers} registers of a step`,
    data.counts.near_a_step,
    isNearAStep,
  ],
  ["unfit", "Cannot launch", data.counts.cannot_launch, (k) => k.waves === 0],
  ["findings", "With findings", data.counts.with_findings, (k) => k.errors + k.otherFindings > 0],
  ["code", "With code", data.counts.with_code, (k) => k.code?.packed],
]
  .map(([key, title, count, test]) => ({ key, title, count, test }))
  .filter(({ key, count }) => count > 0 && (key !== "code" || count < data.counts.kernels));

function kernelTable() {
  const table = filteredTable({
    view: "#kernels",
    items: kernels,
    total: data.counts.kernels,
    noun: "kernel",
    first: kernels[0]?.timeText ? "the most measured time" : "those most in need",
    columns: COLUMNS,
    filters: FILTERS,
    choices: [
      ["target", "Target"],
      ["origin", "File"],
    ],
    textsOf: (k) => [k.label, k.name, k.tiles, k.id],
  });
  return el("section.card", table, sentences(data.notes, "faint"));
}
