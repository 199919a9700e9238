// The card of a kernel's loops: the choice of one, its figures, and its charts.

/** A lane for each wave of one SIMD, with what it issues and what it waits for. */
function wavesChart(code, loop) {
  const ends = [];
  let cycle = 0;
  const issued = loop.issued.map(([wave, event, later, cycles, cause]) => {
    const { instruction: at, matrix_cycles } = loop.events[event];
    const start = ends[wave] ?? 0;
    cycle += later;
    ends[wave] = cycle + cycles;
    return { wave, at, matrix_cycles, cause, start, cycle, end: ends[wave] };
  });
  const count = Math.max(ends.length, Math.ceil(loop.waves_per_simd));
  const last = issued.reduce((most, each) => Math.max(most, each.end), 1);
  const band = (wave, from, to) => [count - 1 - wave + from, count - 1 - wave + to];
  const draw = (pen) => {
    for (const { wave, at, matrix_cycles, cause, start, cycle, end } of issued) {
      if (cause) pen.box(`stall-${cause}`, [start, cycle], band(wave, 0.12, 0.24));
      if (matrix_cycles != null)
        pen.box("matrix", [cycle, cycle + matrix_cycles], band(wave, 0.62, 0.92));
      else pen.box(laneOf(code.instructions[at].text), [cycle, end], band(wave, 0.3, 0.6));
      if (at === code.selected.at) pen.dot("mark", cycle, band(wave, 0.5, 0.5)[0]);
    }
  };
  const issuedAt = (x, y) => {
    const own = issued.filter((each) => each.wave === count - 1 - Math.floor(y));
    return own.find((each) => x < each.end) ?? own.at(-1);
  };
  const options = {
    ...laneOptions(
      Array.from({ length: count }, (_, wave) => `wave ${wave}`),
      Math.max(14, Math.min(40, 160 / count)),
    ),
    over: draw,
    describe(x, y) {
      const each = issuedAt(x, y);
      const stall =
        each?.cause && `, after ${plural(each.cycle - each.start, "cycle")} of ${each.cause}`;
      return (
        each && [
          el("p", el("b", `Wave ${each.wave}`), ` issues this in cycle ${each.cycle}`, stall),
          describeInstruction(code.instructions[each.at]),
        ]
      );
    },
    onClick: (x, y) => issuedAt(x, y) && code.select(issuedAt(x, y).at),
    onStep: code.step,
  };
  const keys = ["matrix", "vector", "memory", "scalar"].map((name) => legendKey(name, name));
  const idle = count - ends.filter((end) => end != null).length;
  return [
    el(
      "h3",
      "The waves of one SIMD",
      el("small", `${plural(last, "cycle")} of the model's run; the oldest wave first`),
    ),
    chart("Waves of one SIMD", options, spanOf(last)).host,
    el(
      ".legend",
      keys,
      el("span.faint", "A thin line is a stall. Drag to zoom, double-click to reset."),
    ),
    idle > 0 &&
      el(
        "p.faint",
        `${plural(idle, "wave")} got no turn in this time, since the model lets older waves go first.`,
      ),
  ];
}

function loopsCard(code) {
  const { loops, loop_count } = code;
  const title = el(
    "h2",
    "Loop timeline",
    el("small", "one wave among its neighbours; a model, not a measurement"),
  );
  if (loops.length === 0) {
    return el(
      "section.card",
      title,
      el("p", code.has_timing_model ? "It has no loop." : "This GPU has no timing model."),
    );
  }
  const body = el("");
  let follow = null;
  code.listeners.push(() => follow?.());
  const table = (titles, rows, portion) => {
    const row = ([cycles, [place, text], at]) => ({
      cells: [number(cycles), el("span.whole", place), text],
      action: () => code.show(at),
    });
    return rows.length > 0 && inPortions(rows, portion, (shown) => grid(titles, shown.map(row)));
  };
  const show = (loop) => {
    const drawn = loop.cycles != null && timelineCharts(code, loop);
    follow = drawn.follow;
    const tables = [
      table(["#At stake", "At", "What to try"], loop.advice, 5),
      table(["#Stalls", "At", "Causes"], loop.stalls_by_line, 6),
    ];
    const unit = ([name, cycles]) =>
      el(
        "span.key",
        name,
        meter(cycles / loop.cycles),
        " ",
        percent(Math.min(1, cycles / loop.cycles)),
      );
    const busy = [el(".legend", loop.busy.map(unit)), loop.limit];
    const facts = loop.facts.map(([label, text]) => [
      label,
      drawn && label === "busy" ? busy : text,
    ]);
    const waves = loop.issued.length > 0 && wavesChart(code, loop);
    body.replaceChildren(el("", factList(facts), drawn && drawn.nodes, waves, tables));
  };
  const onchange = ({ target }) => {
    code.link({ loop: loops[target.selectedIndex].label, cycles: null });
    show(loops[target.selectedIndex]);
    dropDetachedCharts();
  };
  const first = loops.find((loop) => loop.label === linkState().get("loop")) ?? loops[0];
  show(first);
  const choice =
    loops.length > 1
      ? el(
          "select",
          { onchange, ariaLabel: "Loop" },
          loops.map((loop) => el("option", { selected: loop === first }, loop.title)),
        )
      : el("b", loops[0].title);
  const count =
    loop_count > 1 &&
    el(
      "span.faint",
      `${loops.length < loop_count ? `The hottest ${loops.length} of ` : ""}${loop_count} loops`,
    );
  return el("section.card", title, el(".controls", choice, count), body);
}
