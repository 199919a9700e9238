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

const traceName = (item) => `${item.title}: ${item.file}`;

/** For the page of a kernel: its loops in each trace that has its name. */
function measuredCard({ row }) {
  const items = data.traces.items.filter((item) => item.rows.includes(row));
  const loopRow = ({ title, measured, modelled, difference }) => {
    const most = Math.max(measured, modelled, 1);
    const bar = (cycles, kind) => [number(cycles), meter(cycles / most, kind)];
    return { cells: [title, bar(measured, "measured"), bar(modelled, "modelled"), difference] };
  };
  const trace = (item) => [
    el(
      "p",
      el("a", { href: `#traces?${new URLSearchParams({ trace: traceName(item) })}` }, item.file),
    ),
    item.rows.length > 1 &&
      el(
        "p.faint",
        `${item.rows.length} kernels have this name, so the trace may be that of another.`,
      ),
    item.loops.length > 0 &&
      grid(["Loop", "#Measured", "#Modelled", "#Error"], item.loops.map(loopRow)),
  ];
  const title = el(
    "h2",
    "Measured and modelled",
    el("small", "cycles per iteration of the traced code"),
  );
  return (
    items.length > 0 &&
    el(
      "section.card",
      title,
      inPortions(items, 2, (shown) => el("", shown.map(trace))),
    )
  );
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
  const linked = linkState().get("trace");
  const first = items.find((item) => traceName(item) === linked);
  show(first ?? items[0]);
  const onchange = ({ target }) => {
    setLinkState("#traces", { trace: traceName(items[target.selectedIndex]) });
    show(items[target.selectedIndex]);
  };
  const option = (item) =>
    el("option", { selected: item === first }, `${item.title}: ${baseName(item.file)}`);
  const options = items.map(option);
  return [
    linked && !first && lostLink("trace"),
    items.length > 1 && el(".controls", el("select", { onchange, ariaLabel: "Trace" }, options)),
    body,
    sentences(remarks, "faint"),
  ];
}
