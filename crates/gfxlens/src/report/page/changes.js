// What has changed since the baseline.

const withArrows = (text) => text.replaceAll(" -> ", " \u2192 ");

let unpackedChanges;

/** The list of `Item` in changes.rs. */
function allChanges() {
  const change = ({ cells, ...rest }) => {
    const [target, name, ...figures] = cells;
    const remark = withArrows(figures.pop());
    return {
      ...rest,
      target,
      name,
      id: kernels[rest.row]?.id,
      figures: figures.map(withArrows),
      remark,
    };
  };
  return (unpackedChanges ??= unpack(data.changes.packed).then((items) => items.map(change)));
}

const changeDetails = ({ details }) =>
  details.length > 0 && el("pre.faint", withArrows(details.join("\n")));
const changeRemark = (change) => el(`span.${change.is_regression ? "bad" : ""}`, change.remark);
const CHANGED_FIGURES = ["Waves", "VGPRs", "Spills"];

// The first click on a figure brings up what has become worst.
const CHANGE_COLUMNS = [
  { title: "Target", by: (c) => c.target, cell: (c) => c.target },
  {
    title: "Kernel",
    kind: "name",
    by: (c) => c.name,
    cell: (c) => [
      kernelLink(c.row, c.name),
      c.details.length > 0 && el("details", el("summary", "In the code"), changeDetails(c)),
    ],
  },
  ...CHANGED_FIGURES.map((title, at) => ({
    title,
    kind: "number",
    isFalling: title !== "Waves",
    by: (c) => c.growth[at],
    cell: (c) => c.figures[at],
  })),
  { title: "Change", kind: "remark", by: (c) => c.remark, cell: changeRemark },
];

async function changesView() {
  const { baseline, verdict, totals, count, regressions } = data.changes;
  const table = filteredTable({
    view: "#changes",
    items: await allChanges(),
    total: count,
    noun: "change",
    first: "the worst",
    columns: CHANGE_COLUMNS,
    filters: [
      { key: "regressed", title: "Regressed", count: regressions, test: (c) => c.is_regression },
    ].filter((filter) => filter.count > 0),
    choices: [["target", "Target"]],
    textsOf: (c) => [c.name, c.id ?? "", kernels[c.row]?.name ?? ""],
  });
  return [
    el("section.card", el("h2", verdict), el("p.faint", "Since ", baseline), sentences(totals)),
    count > 0 && el("section.card", table),
  ];
}

async function changeCard({ row }) {
  if (!regressedRows.has(row) && !changedRows.has(row)) return null;
  const change = (await allChanges()).find((each) => each.row === row);
  const figures = CHANGED_FIGURES.map((title, at) => [title, change.figures[at]]);
  return el(
    "section.card",
    el("h2", "Since the baseline"),
    factList([["change", changeRemark(change)], ...figures]),
    changeDetails(change),
  );
}
