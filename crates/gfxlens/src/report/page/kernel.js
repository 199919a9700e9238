// The page of one kernel.

const RESOURCES = [
  { field: "vgprs", title: "VGPRs", unit: "VGPRs", ticks: [8, 16, 32, 64, 128, 256, 512] },
  {
    field: "lds_bytes",
    title: "LDS in KiB",
    unit: "B of LDS",
    scale: 1024,
    ticks: [4, 8, 16, 32, 64, 128].map((kib) => kib * 1024),
  },
  {
    field: "workgroup_size",
    title: "workgroup size",
    unit: "work-items",
    ticks: [64, 128, 256, 512],
  },
];

function occupancyChart(kernel, { at, steps, alone }, { title, unit, ticks, scale = 1 }) {
  const top = 1.08 * Math.min(kernel.slots, Math.max(4, ...steps.map(([, waves]) => 2 * waves)));
  const stairs = { paths: uPlot.paths.stepped({ align: -1 }), points: { show: false } };
  const options = {
    height: 170,
    cursor: { drag: { x: false } },
    scales: { x: { time: false }, y: { range: [0, top] } },
    axes: [
      axis({
        label: title,
        incrs: ticks,
        space: 40,
        values: (_, splits) => splits.map((split) => number(split / scale)),
      }),
      axis({ size: 26, incrs: [1, 2, 4, 8], space: 20 }),
    ],
    series: [
      {},
      { ...stairs, stroke: () => color("faint"), dash: [3, 3] },
      { ...stairs, stroke: () => color("vgprs"), fill: () => color("vgprs-pale"), width: 1.5 },
    ],
    over: (pen) => pen.dot("mark", at, kernel.waves),
    describe(x) {
      const index = Math.max(
        0,
        steps.findIndex(([upTo]) => upTo >= x),
      );
      const [upTo, waves] = steps[index];
      const from = index > 0 ? `${number(steps[index - 1][0] + 1)} to` : "up to";
      return [
        el(
          "p",
          el("b", `${plural(waves, "wave")} per SIMD`),
          ` with ${from} ${number(upTo)} ${unit}`,
        ),
        el("p.faint", `This kernel has ${number(at)}.`),
      ];
    },
  };
  const amounts = [...new Set([0, ...[...steps, ...alone].map(([upTo]) => upTo)])].sort(
    (a, b) => a - b,
  );
  const along = (curve) => amounts.map((amount) => curve.find(([upTo]) => upTo >= amount)[1]);
  return chart(`Occupancy against ${title}`, options, [amounts, along(alone), along(steps)]).host;
}

function occupancyCard(kernel, { facts, curves }) {
  const drawn = curves && [
    el(
      "h3",
      "Waves per SIMD",
      el("small", "as one resource varies. The dot is this kernel; dashed, the resource alone"),
    ),
    el(
      ".thirds",
      RESOURCES.map((resource) => occupancyChart(kernel, curves[resource.field], resource)),
    ),
  ];
  return el(
    "section.card",
    el("h2", "Occupancy", el("small", "computed, not measured")),
    factList(facts),
    drawn,
  );
}

function ownFindings(kernel, page, code) {
  const count = kernel.errors + kernel.otherFindings;
  const items = code?.findings ?? data.findings.items.filter((item) => item.row === kernel.row);
  const isListed = (rule) => items.some((item) => item.rule === rule.name);
  const cut =
    items.length < count &&
    el(
      "p",
      items.length > 0 ? `${number(items.length)} are listed. For all, run ` : "To see them, run ",
      commandsFor([{ command: "check" }, ...data.findings.rules.filter(isListed)], page.selection),
    );
  const cards = findingCards(items, 3, code?.selectPosition);
  return count > 0 && el("section.card", el("h2", plural(count, "finding")), cards, cut);
}

function whyNoCode(kernel, page) {
  const reason = kernel.code?.reason ?? "Its code is not in this page.";
  const command = el("code", `gfxlens report -o kernel.html ${page.selection}`);
  const hint = kernel.code?.is_final ? [] : [" For its advice, registers and loops, run ", command];
  return el(
    "section.card",
    el("p", kernel.isStub ? "It is a stub, which does nothing." : [reason, hint]),
  );
}

/** A button that leads to `card`, for what must not be overlooked below the advice. */
function pointerTo(card, kind, text) {
  const onclick = () => {
    card.tabIndex = -1;
    card.focus({ preventScroll: true });
    card.scrollIntoView();
  };
  return card && el(`button.tag.${kind}`, { onclick }, text);
}

/** The nodes, and what to do once they are in the page. */
async function kernelView(kernel) {
  const pack = await unpack(data.pages[Math.floor(kernel.row / data.pages_in_a_pack)]);
  const page = pack[kernel.row % data.pages_in_a_pack];
  const code = kernel.code?.packed ? codeOf(await unpack(kernel.code.packed), kernel.hash) : null;
  const names =
    page.name !== page.mangled &&
    el(
      "details",
      el("summary", "Full name"),
      [page.name, page.mangled].map((name) => el("p", el("code", name))),
    );
  const linked = linkState().get("at");
  const pane = code && codePane(code);
  const [findings, change] = [ownFindings(kernel, page, code), await changeCard(kernel)];
  const cards = [
    code ? adviceCard(code) : whyNoCode(kernel, page),
    findings,
    change,
    measuredCard(kernel),
    occupancyCard(kernel, page),
    code && [registersCard(code), loopsCard(code), memoryCard(code)],
  ];
  const pointers = [
    kernel.errors > 0 && pointerTo(findings, "bad", plural(kernel.errors, "error")),
    regressedRows.has(kernel.row) && pointerTo(change, "bad", "regressed"),
  ];
  const nodes = [
    el(".title", el("h1", kernel.label, " ", el("span.tag", kernel.target)), pointers, names),
    code && linked && code.find(linked) < 0 && lostLink("instruction"),
    el(code ? ".beside" : "", el("", cards), pane),
  ];
  const start = () => {
    if (!code) return;
    const at = code.find(linked);
    code.select(at >= 0 ? at : (code.peak ?? 0));
    code.hasStarted = true;
    code.listeners.push(() => code.link({ at: code.instructions[code.selected.at]?.position }));
  };
  return { nodes, start };
}
