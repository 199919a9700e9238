// One iteration of a loop, cycle by cycle: all of it, and a part enlarged.

const LANES = ["matrix unit", "window", "vector", "memory", "scalar", "stalls"];
const ENLARGED_STEPS = 64;

const STAGES = {
  0: "only hints",
  C: "scalar instructions",
  E: "scalar and memory instructions",
  I: "scalar, memory and vector instructions",
  S: "scalar, memory and vector instructions, and the next scaled WMMA",
  V: "scalar and memory instructions, and the next matrix instruction",
};
const admitsVector = (letter) => letter === "I" || letter === "S";

function laneOf(text) {
  if (text.startsWith("v_")) return "vector";
  return /^s_(?!load|buffer_load)/.test(text) ? "scalar" : "memory";
}

/**
 * Each instruction owns the cycles from its first stall up to the first stall of the next. Only the
 * stall of a long nop follows its issue.
 */
function timedEvents(code, loop) {
  const events = loop.events.map((event) => {
    const stalled = event.stalls.reduce(
      (sum, [cause, cycles]) => sum + (cause === "nop" ? 0 : cycles),
      0,
    );
    const instruction = code.instructions[event.instruction];
    return { ...event, at: event.instruction, instruction, start: event.cycle - stalled };
  });
  let nextMatrixCycle = Infinity;
  for (let at = events.length - 1; at >= 0; at--) {
    const event = events[at];
    event.end = events[at + 1]?.start ?? loop.cycles;
    if (event.matrix_cycles == null) continue;
    // The next window replaces this one.
    const open = Math.ceil((nextMatrixCycle - event.cycle) / loop.clocks_per_step);
    event.stages = [...(event.window ?? "").slice(0, open)];
    nextMatrixCycle = event.cycle;
  }
  return events;
}

function drawTimeline(pen, code, loop, events, lanes) {
  const step = loop.clocks_per_step;
  const lane = (name) => [0.1, 0.9].map((edge) => lanes.length - 1 - lanes.indexOf(name) + edge);
  const gap = pen.unitWidth * step > 5 ? 1 : 0;
  const caption = (text, [from, to], name, fill) => {
    const fits = (to - from) * pen.unitWidth > 7 * text.length + 1;
    if (fits) pen.text(fill, text, (from + to) / 2, lane(name)[0] + 0.4);
  };
  for (const { cycle, stages } of events) {
    stages?.forEach((letter, at) => {
      const span = [cycle + at * step, cycle + (at + 1) * step];
      pen.box(admitsVector(letter) ? "open" : "closed", span, lane("window"), gap);
      caption(letter, span, "window", "text");
      if (admitsVector(letter)) pen.box("open-pale", span, lane("vector"), gap);
    });
  }
  for (const { start, cycle, end, stalls, matrix_cycles, instruction, at } of events) {
    const issued = end - (Object.fromEntries(stalls).nop ?? 0);
    if (matrix_cycles != null) {
      const span = [cycle, cycle + matrix_cycles];
      pen.box("matrix", span, lane("matrix unit"), gap);
      caption(
        /wmma|mfma|smfmac|swmmac/.exec(instruction.text)?.[0] ?? "",
        span,
        "matrix unit",
        "card",
      );
    } else if (issued > cycle) {
      pen.box(laneOf(instruction.text), [cycle, issued], lane(laneOf(instruction.text)), gap);
    }
    let from = start;
    for (const [cause, cycles] of stalls) {
      const span = cause === "nop" ? [issued, end] : [from, (from += cycles)];
      pen.box(`stall-${cause}`, span, lane("stalls"), gap);
      caption(cause, span, "stalls", cause === "other_waves" ? "text" : "card");
    }
    if (at === code.selected.at)
      pen.box("mark-pale", [start, Math.max(end, start + step / 2)], [0, lanes.length]);
  }
}

function describeCycle(loop, events, cycle) {
  const event = events.findLast((each) => each.start <= cycle);
  if (!event) return null;
  const opener = events.findLast((each) => each.stages && each.cycle <= cycle);
  const stage = opener && Math.floor((cycle - opener.cycle) / loop.clocks_per_step);
  const letter = opener?.stages[stage];
  const meaning = (cause) => loop.causes.find((each) => each[0] === cause)?.[2];
  const stall = ([cause, cycles]) =>
    el("p", legendKey(`stall-${cause}`, `${cycles} ${cause}: ${meaning(cause)}`));
  return [
    el(
      "p",
      el("b", `Cycle ${cycle}`),
      cycle < event.cycle ? `: this stalls until cycle ${event.cycle}` : ": this issues",
    ),
    describeInstruction(event.instruction),
    event.stalls.map(stall),
    letter && el("p.faint", `Stage ${stage} (${letter}) of the window admits ${STAGES[letter]}.`),
  ];
}

/** The cycle of the matrix instruction that starts the `width` cycles with the most co-execution. */
function busiestStart(events, width) {
  const work = events.filter((event) => laneOf(event.instruction.text) === "vector");
  let [best, most] = [0, -1];
  work.forEach(({ cycle, stages }, at) => {
    const within = stages
      ? work.slice(at, at + ENLARGED_STEPS).filter((event) => event.cycle < cycle + width)
      : [];
    const matrix = within.filter((event) => event.stages).length;
    const score = matrix * (1 + within.length - matrix);
    if (score > most) [best, most] = [stages ? cycle : 0, score];
  });
  return best;
}

/** The options of a chart that has a lane for each of `names`. */
const laneOptions = (names, laneHeight) => ({
  height: 34 + laneHeight * names.length,
  scales: {
    x: { time: false, range: (_, from, to) => [from, to] },
    y: { range: [0, names.length] },
  },
  axes: [
    axis({ grid: { show: false } }),
    axis({
      size: 72,
      grid: { show: false },
      splits: () => names.map((_, at) => at + 0.5),
      values: () => names.toReversed(),
    }),
  ],
  series: [{}, { show: false }],
});

/** The points of a chart that only the pen draws on. */
const spanOf = (cycles) => [
  [0, cycles],
  [0, 0],
];

/** While a wave waits for these, the SIMD does useful work. */
const HARMLESS_CAUSES = ["xdl", "other_waves"];

const wastedCycles = (event) =>
  event.stalls.reduce(
    (sum, [cause, cycles]) => sum + (HARMLESS_CAUSES.includes(cause) ? 0 : cycles),
    0,
  );

function timelineLegends(code, loop, events, longest) {
  const cause = ([name, cycles, meaning]) =>
    el("li", legendKey(`stall-${name}`, el("b", `${number(cycles)} ${name}`)), `: ${meaning}`);
  const letters = [...new Set(events.flatMap((event) => event.stages ?? []))].sort();
  const stage = (letter) =>
    el(
      "li",
      legendKey(admitsVector(letter) ? "open" : "closed", el("b", letter)),
      `: ${STAGES[letter]}`,
    );
  return [
    longest &&
      el(
        "p",
        `The longest stall, ${plural(wastedCycles(longest), "cycle")}, is before `,
        jumpTo(
          code,
          longest.instruction.position,
          `${longest.instruction.text.split(" ")[0]} at ${longest.instruction.position}`,
        ),
        ".",
      ),
    el(
      ".halves",
      loop.causes.length > 0 &&
        el("", el("h3", "Stall cycles"), el("ul.keys", loop.causes.map(cause))),
      letters.length > 0 &&
        el(
          "",
          el("h3", "Window", el("small", "what may issue while a matrix instruction runs")),
          el(
            "ul.keys",
            letters.map(stage),
            el("li", legendKey("open-pale", "room that vector work leaves unused")),
          ),
        ),
    ),
  ];
}

function timelineCharts(code, loop) {
  const events = timedEvents(code, loop);
  const lanes = LANES.slice(events.some((event) => event.stages) ? 0 : 2);
  const last = events.reduce(
    (most, event) => Math.max(most, event.cycle + (event.matrix_cycles ?? 0)),
    loop.cycles,
  );
  const eventAt = (x) => events.findLast((each) => each.start <= x) ?? events[0];
  const lanesChart = (title, laneHeight, more) => {
    const options = {
      ...laneOptions(lanes, laneHeight),
      describe: (x) => describeCycle(loop, events, Math.floor(x)),
      onClick: (x) => code.select(eventAt(x).at),
      onStep(direction) {
        const current = events.findIndex((event) => event.at === code.selected.at);
        const next = events[current < 0 ? 0 : current + direction];
        if (next) code.select(next.at);
      },
      ...more,
    };
    return chart(title, options, spanOf(last));
  };

  let width = Math.min(last, ENLARGED_STEPS * loop.clocks_per_step);
  let shown = [0, width];
  const enlarge = (centre, isChosen = true) => {
    const from = Math.max(0, Math.min(last - width, Math.round(centre - width / 2)));
    shown = [from, from + width];
    part.plot.setScale("x", { min: shown[0], max: shown[1] });
    whole.plot.redraw(false);
    if (code.hasStarted && isChosen) code.link({ cycles: shown.join("-") });
  };
  const whole = lanesChart("Timeline", 15, {
    cursor: { drag: { setScale: false } },
    over(pen) {
      if (width < last) pen.box("band", shown, [0, lanes.length]);
      drawTimeline(pen, code, loop, events, lanes);
      if (width < last)
        [0, lanes.length - 0.12].forEach((edge) => pen.box("text", shown, [edge, edge + 0.12]));
    },
    hooks: {
      setSelect: [
        (plot) => {
          const [from, to] = [0, plot.select.width].map((offset) =>
            plot.posToVal(plot.select.left + offset, "x"),
          );
          if (plot.select.width < 4) return;
          width = Math.min(last, Math.max(8 * loop.clocks_per_step, Math.round(to - from)));
          plot.setSelect({ left: 0, width: 0, top: 0, height: 0 }, false);
          enlarge((from + to) / 2);
        },
      ],
    },
  });
  const part = lanesChart("Timeline, enlarged", 24, {
    cursor: { drag: { x: false }, bind: { dblclick: () => null } },
    over: (pen) => drawTimeline(pen, code, loop, events, lanes),
  });
  const worst = events.reduce((most, event) =>
    wastedCycles(event) > wastedCycles(most) ? event : most,
  );
  const longest = wastedCycles(worst) > 0 && worst;
  const [from, to] = (linkState().get("cycles") ?? "").split("-").map(Number);
  if (from >= 0 && from < to && to <= last) {
    width = to - from;
    enlarge((from + to) / 2, false);
  } else if (longest) {
    width = Math.min(last, Math.max(width, 2 * (longest.end - longest.start)));
    enlarge((longest.start + longest.end) / 2, false);
  } else {
    enlarge(busiestStart(events, width) + width / 2, false);
  }
  const selection = el(".selection", { role: "status" });
  const follow = () => {
    const event = events.find((each) => each.at === code.selected.at);
    selection.replaceChildren(el("", event && describeCycle(loop, events, event.cycle)));
    const isOutside = event && (event.cycle < shown[0] || event.cycle >= shown[1]);
    // The selection with which a page opens leaves the longest stall in sight.
    if (isOutside && code.hasStarted) enlarge(event.cycle);
  };

  const hint = el(
    ".legend.faint",
    "Click or drag in the upper chart to choose what is enlarged. The arrow keys move on.",
  );
  const legends = timelineLegends(code, loop, events, longest);
  return { follow, nodes: [whole.host, width < last && [part.host, hint], selection, legends] };
}
