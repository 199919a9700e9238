// Traces of rocprofv3: measured beside modelled.

const BAR_KINDS = { Measured: "measured", Cycles: "measured", Modelled: "modelled" };

/** Measured and modelled cells get bars of one scale. */
function sheetTable({ figures, texts, rows }, portion) {
  const kinds = figures.map((title) => BAR_KINDS[title]);
  const amount = (cell, at) => (kinds[at] && parseFloat(cell)) || 0;
  const most = rows.reduce((most, row) => Math.max(most, ...row.map(amount)), 0);
  const cell = (text, at, { length }) => {
    if (at === length - 1) return el("code", text);
    if (!kinds[at] || text === "") return el("span.whole", text);
    return [text, " ", meter(most && amount(text, at) / most, kinds[at])];
  };
  const titles = [...figures.map((title) => `#${title}`), ...texts];
  const table = (shown) =>
    grid(
      titles,
      shown.map((row) => ({ cells: row.map(cell) })),
    );
  return inPortions(rows, portion, table);
}

function traceSection({ facts, lines, hottest, waits, instructions, model, advice }) {
  const titled = (title, sheet, portion) =>
    sheet?.rows.length > 0 && [el("h3", title), sheetTable(sheet, portion)];
  return [
    facts.length > 0 && factList(facts),
    titled("Source lines", lines, 8),
    titled("Costliest instructions", hottest, 8),
    titled("Waits, and what they await", waits, 5),
    instructions
      ? el("details", el("summary", "Every instruction"), sheetTable(instructions, 400))
      : el("p.faint", "It has too many instructions to list; timeline --annotate lists all."),
    model.length > 0 && [el("h3", "The model", el("small", "not measured")), factList(model)],
    titled("What the model suggests", advice, 5),
  ];
}

function tracePage(item, { facts, loops, loop_count, whole }) {
  const loopCard = (loop) =>
    el("section.card", el("h2", "Measured and modelled: ", loop.title), traceSection(loop));
  const rest = loop_count - loops.length;
  return [
    el("section.card", el("h2", item.title), factList(facts)),
    loops.map(loopCard),
    rest > 0 && el("p.faint", `${plural(rest, "loop")} more; timeline --all lists them.`),
    el(
      "section.card",
      el("h2", "The whole trace", el("small", "measured, over all waves")),
      traceSection(whole),
    ),
  ];
}

function tracesView() {
  const { items, remarks } = data.traces;
  const body = el(".traces");
  let wanted;
  const show = async (item) => {
    wanted = item;
    const page = await unpack(item.packed);
    if (item === wanted) body.replaceChildren(el("", tracePage(item, page)));
  };
  show(items[0]);
  const onchange = (event) => show(items[event.target.selectedIndex]);
  const options = items.map((item) => new Option(`${item.title}: ${baseName(item.file)}`));
  return [
    items.length > 1 && el(".controls", el("select", { onchange, ariaLabel: "Trace" }, options)),
    body,
    remarks.map((remark) => el("p.faint", remark)),
  ];
}
