// A kernel's source and instructions, and its register pressure. All of them share one selection.

const ROW_PIXELS = 20;

/** A function that moves on by a step from `first`, such as "line 12" or "0x1a00", and spells the place. */
function positionsFrom(first) {
  const isLine = first.startsWith("line ");
  let at = BigInt(isLine ? first.slice("line ".length) : first);
  return (step) => {
    at += BigInt(step);
    return isLine ? `line ${at}` : `0x${at.toString(16)}`;
  };
}

/** The lists of `Detail` in detail.rs, as objects. */
function codeOf(detail) {
  const lines = detail.lines.map(([file, number, text]) => ({ file, number, text, vgprs: null }));
  const advance = positionsFrom(detail.first_position ?? "line 0");
  const instructions = detail.instructions.map(([step, text, [vgprs, agprs, sgprs, depth], at]) => {
    const line = lines[at];
    if (line) line.vgprs = Math.max(line.vgprs, vgprs);
    return { position: advance(step), text, vgprs, agprs, sgprs, depth, line };
  });
  const peakVgprs = instructions.reduce((most, each) => Math.max(most, each.vgprs), 1);
  const code = {
    ...detail,
    lines,
    instructions,
    peakVgprs,
    selected: {},
    listeners: [redrawCharts],
  };
  code.select = (at, line = instructions[at]?.line) => {
    code.selected = { at, line };
    code.listeners.forEach((listener) => listener());
  };
  code.step = (direction) =>
    instructions[code.selected.at + direction] && code.select(code.selected.at + direction);
  code.selectPosition = (position) =>
    code.select(instructions.findIndex((each) => each.position === position));
  return code;
}

function describeInstruction({ text, line }) {
  const source =
    line && el("p.faint", `${baseName(line.file)}:${line.number}  `, el("code", line.text?.trim()));
  return [el("p", el("code", text)), source];
}

/** Only the rows in sight exist. */
function longList(title, count, render, step) {
  const rows = el(".rows");
  const room = el(".room", rows);
  const host = el(".long", { tabIndex: 0, role: "region", ariaLabel: title }, room);
  room.style.height = `${count * ROW_PIXELS}px`;
  const fill = () => {
    const first = Math.floor(host.scrollTop / ROW_PIXELS);
    const length = Math.min(count - first, Math.ceil(screen.height / ROW_PIXELS) + 40);
    rows.style.top = `${first * ROW_PIXELS}px`;
    rows.replaceChildren(...Array.from({ length }, (_, at) => render(first + at)));
  };
  host.onscroll = fill;
  host.onkeydown = (event) => {
    const direction = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    step(direction);
  };
  const reveal = (at) => {
    const top = at * ROW_PIXELS - host.scrollTop;
    if (at >= 0 && (top < 0 || top > host.clientHeight - ROW_PIXELS))
      host.scrollTop += top - host.clientHeight / 3;
    fill();
  };
  return { host, reveal };
}

function codePane(code) {
  const { instructions, lines } = code;
  const live = (vgprs) => {
    const kind = vgprs > (code.budget_vgprs ?? Infinity) ? "bad" : "";
    return el(
      "span.live",
      vgprs != null && [el(`span.${kind}`, String(vgprs)), meter(vgprs / code.peakVgprs, kind)],
    );
  };
  const listing = longList(
    "Instructions",
    instructions.length,
    (at) => {
      const { position, text, vgprs, line } = instructions[at];
      const state =
        at === code.selected.at ? "selected" : line && line === code.selected.line ? "related" : "";
      const cells = [el("span.place", position.replace("line ", "")), live(vgprs), text];
      return el(`.row.${state}`, { onclick: () => code.select(at) }, cells);
    },
    code.step,
  );

  const entries = lines.flatMap((line, at) =>
    line.file === lines[at - 1]?.file ? [line] : [line.file, line],
  );
  const source = longList(
    "Source",
    entries.length,
    (at) => {
      const line = entries[at];
      if (typeof line === "string") return el(".row.file", line);
      // Each click goes on to the line's next run of instructions.
      const onclick = () => {
        const from = line === code.selected.line ? code.selected.at : -1;
        const starts = (each, at) => each.line === line && instructions[at - 1]?.line !== line;
        const next = instructions.findIndex((each, at) => at > from && starts(each, at));
        code.select(next >= 0 ? next : instructions.findIndex(starts), line);
      };
      const cells = [el("span.place", String(line.number)), live(line.vgprs), line.text];
      return el(`.row.${line === code.selected.line ? "selected" : ""}`, { onclick }, cells);
    },
    (direction) => {
      const line = lines[lines.indexOf(code.selected.line) + direction];
      if (line)
        code.select(
          instructions.findIndex((each) => each.line === line),
          line,
        );
    },
  );
  code.listeners.push(() => {
    listing.reveal(code.selected.at);
    source.reveal(entries.indexOf(code.selected.line));
  });

  const absence = code.looks_for_source ? "the files are gone, changed or no source" : "the text is not included";
  const hasText = lines.some((line) => line.text != null);
  const sourceTitle = el(
    "h3",
    "Source",
    el("small", hasText ? "with the most VGPRs live" : absence),
  );
  const listingTitle = el("h3", "Instructions", el("small", "with the VGPRs live after each"));
  return el(
    "aside.card.code",
    lines.length > 0 && [sourceTitle, source.host],
    listingTitle,
    listing.host,
  );
}

/** The runs of instructions that pass `test`, each as its first place and the one after its last. */
function runsOf(instructions, test) {
  const runs = [];
  instructions.forEach((each, at) => {
    if (!test(each)) return;
    if (runs.at(-1)?.[1] === at) runs.at(-1)[1] += 1;
    else runs.push([at, at + 1]);
  });
  return runs;
}

function pressureChart(code) {
  const { instructions, budget_vgprs: budget, peak } = code;
  const counts = ["vgprs", "agprs", "sgprs"].filter(
    (name) => name === "vgprs" || instructions.some((each) => each[name]),
  );
  const top =
    1.15 *
    instructions.reduce(
      (most, each) => Math.max(most, each.sgprs),
      Math.max(code.peakVgprs, budget),
    );
  const loops = runsOf(instructions, (each) => each.depth > 0);
  const indexAt = (x) => Math.max(0, Math.min(instructions.length - 1, Math.floor(x)));
  const series = (name) => ({
    stroke: () => color(name),
    fill: name === "vgprs" ? () => color("vgprs-pale") : null,
    width: name === "vgprs" ? 1.5 : 1,
    paths: uPlot.paths.stepped({ align: 1 }),
    points: { show: false },
  });
  const options = {
    height: 220,
    scales: { x: { time: false }, y: { range: [0, top] } },
    axes: [
      axis({ label: "instructions, in the order of the code", grid: { show: false } }),
      axis({ size: 40 }),
    ],
    series: [{}, ...counts.map(series)],
    under: (pen) => loops.forEach((run) => pen.box("band", run, [0, top])),
    over(pen) {
      const { at, line } = code.selected;
      if (line)
        runsOf(instructions, (each) => each.line === line).forEach((run) =>
          pen.box("mark", run, [0, top / 25]),
        );
      if (budget != null) {
        pen.level("bad", budget);
        pen.text("bad", `${budget} for the next step`, 0, budget, "left", [4, 9]);
      }
      if (at >= 0) pen.dot("mark", at + 0.5, instructions[at].vgprs);
      if (peak != null)
        pen.text(
          "text",
          `peak ${instructions[peak].vgprs}`,
          peak,
          instructions[peak].vgprs,
          peak > instructions.length / 2 ? "right" : "left",
          [0, 12],
        );
    },
    describe(x) {
      const each = instructions[indexAt(x)];
      const agprs = each.agprs > 0 ? ` (${plural(each.agprs, "AGPR")})` : "";
      const live = `${plural(each.vgprs, "VGPR")}${agprs} and ${plural(each.sgprs, "SGPR")} live`;
      return [el("p", el("b", live), ` after ${each.position}`), describeInstruction(each)];
    },
    onClick: (x) => code.select(indexAt(x)),
    onStep: code.step,
  };
  const closed = [...instructions, instructions.at(-1)];
  const points = [
    closed.map((_, at) => at),
    ...counts.map((name) => closed.map((each) => each[name])),
  ];
  const keys = counts.map((name) => legendKey(name, name.slice(0, -1).toUpperCase() + "s"));
  return [
    chart("Register pressure", options, points).host,
    el(
      ".legend",
      keys,
      loops.length > 0 && legendKey("band", "loops"),
      code.lines.length > 0 && legendKey("mark", "the selected line"),
      el("span.faint", "Click to select, drag to zoom, double-click to reset."),
    ),
  ];
}

function legendKey(name, ...text) {
  const swatch = el("i");
  swatch.style.background = `var(--${name})`;
  return el("span.key", swatch, text);
}

function registersCard(code) {
  const row = ([vgprs, [origin, kinds, registers], at, line]) => ({
    cells: [
      [String(vgprs), meter(vgprs / code.peakVgprs)],
      origin,
      kinds,
      el("code.clipped", code.lines[line]?.text?.trim() ?? registers),
    ],
    action: at != null && (() => code.select(at, code.lines[line])),
  });
  const holders = (shown) =>
    grid(["#VGPRs", "Made at", "Kind", "Source or registers"], shown.map(row));
  const hasStar = code.holders.some(([, [origin]]) => origin.endsWith("*"));
  return el(
    "section.card",
    el("h2", "Registers"),
    factList(code.facts),
    code.instructions.length > 0 && pressureChart(code),
    code.holders.length > 0 && [
      el("h3", "What holds them at the peak"),
      inPortions(code.holders, 8, holders),
    ],
    hasStar &&
      el("p.faint", "* The line of the first use: the instructions that made these have none."),
    code.remark && el("p.faint", code.remark),
  );
}
