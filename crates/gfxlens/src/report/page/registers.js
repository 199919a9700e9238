// A kernel's register pressure, and what holds the registers at its peak.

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
    action: at != null && (() => code.show(at, code.lines[line])),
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
