// A kernel's advice, and its accesses with the map of lanes to banks.

const jumpTo = (code, position, text) =>
  el("button.link", { onclick: () => code.selectPosition(position) }, text);

function adviceCard(code) {
  const entry = ({ kind, message, place, position, at_stake, cure, change }) =>
    el(
      "article.advice",
      el("p", el("b", kind), " at ", jumpTo(code, position, place), ": ", message),
      factList([
        ["do this", cure],
        ["at stake", at_stake],
        ["results", change ? `change: ${change}` : "the same"],
      ]),
    );
  const { advice, advice_count } = code;
  return el(
    "section.card",
    el("h2", "What to change", advice.length > 1 && el("small", "the weightiest first")),
    advice.length > 0
      ? inPortions(advice, 2, (shown) => el("", shown.map(entry)))
      : el("p.faint", "No costly idiom, spill, bank conflict or long stall was found."),
    advice.length < advice_count && el("p.faint", `These are ${advice.length} of ${advice_count}.`),
  );
}

const wordsOf = (users) => new Set(users.map(({ address }) => address >>> 2)).size;

/** A row for each phase and a column for each bank. A cell counts the words at which lanes start. */
function bankMap({ banks, lanes }) {
  const phases = Array.from({ length: 1 + Math.max(...lanes.map((lane) => lane[3])) }, () =>
    Array.from({ length: banks }, () => []),
  );
  lanes.forEach(([lane, address, bank, phase]) => phases[phase][bank].push({ lane, address }));
  const cell = (users, bank) => {
    const words = wordsOf(users);
    const title = `bank ${bank}: ${users.map(({ lane }) => `lane ${lane}`).join(", ") || "no lane"}`;
    return el(`td.${["", "used"][words] ?? "clash"}`, { title }, words > 0 && String(words));
  };
  const head = phases[0].map((_, bank) => el("th", { scope: "col" }, String(bank)));
  const row = (cells, phase) =>
    el("tr", el("th", { scope: "row" }, String(phase)), cells.map(cell));
  const legend =
    "A row is a group of lanes that is served together, and a column is a bank. Above 1, the lanes take turns.";
  const worst = phases.flatMap((cells, phase) =>
    cells.map((users, bank) => ({ users, bank, phase })),
  );
  const { users, bank, phase } = worst.reduce((most, each) =>
    wordsOf(each.users) > wordsOf(most.users) ? each : most,
  );
  return [
    el("p.faint", legend),
    scrolling(
      el("table.banks", el("thead", el("tr", el("td"), head)), el("tbody", phases.map(row))),
    ),
    el(
      "p.faint",
      `In group ${phase}, bank ${bank} serves lanes ${users.map(({ lane }) => lane).join(", ")}.`,
    ),
  ];
}

function memoryCard(code) {
  if (!code.memory) {
    const remark =
      "Its addresses could not be followed, so races and bank conflicts were not searched for.";
    return el("section.card", el("h2", "Memory"), el("p", remark));
  }
  const { launch, sums, accesses, access_count } = code.memory;
  const access = (each, at) =>
    el(
      "details",
      { open: at === 0 },
      el("summary", each.title),
      sentences(each.remarks),
      each.lanes.length > 0 && bankMap(each),
      el("p", jumpTo(code, each.position, "Show the instruction")),
    );
  const isCut = accesses.length < access_count;
  return el(
    "section.card",
    el("h2", "Memory", el("small", "one workgroup; silence is no proof")),
    accesses.map(access),
    isCut && el("p", "There are more; ", el("code", "gfxlens memory --all"), " lists them."),
    sentences([launch, ...sums], "faint"),
  );
}
