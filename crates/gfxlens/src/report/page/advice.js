// A kernel's advice, its races, and its accesses with the map of lanes to banks.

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
  return el(
    "section.card",
    el("h2", "What to change", el("small", "the weightiest first")),
    code.advice.length > 0
      ? inPortions(code.advice, 2, (shown) => el("", shown.map(entry)))
      : el("p", "Nothing was found."),
  );
}

/** A row for each phase and a column for each bank. A cell counts the words at which lanes start. */
function bankMap({ banks, lanes }) {
  const phases = Array.from({ length: 1 + Math.max(...lanes.map((lane) => lane[3])) }, () =>
    Array.from({ length: banks }, () => []),
  );
  lanes.forEach(([lane, address, bank, phase]) => phases[phase][bank].push({ lane, address }));
  const cell = (users, bank) => {
    const words = new Set(users.map(({ address }) => address >>> 2)).size;
    const title = `bank ${bank}: ${users.map(({ lane }) => `lane ${lane}`).join(", ") || "no lane"}`;
    return el(`td.${["", "used"][words] ?? "clash"}`, { title }, words > 0 && String(words));
  };
  const head = phases[0].map((_, bank) => el("th", { scope: "col" }, String(bank)));
  const row = (cells, phase) => el("tr", el("th", { scope: "row" }, String(phase)), cells.map(cell));
  return el(
    ".scrolls",
    { tabIndex: 0, role: "region", ariaLabel: "Lanes by bank" },
    el(
      "table.banks",
      el("caption", "Each row is a group of lanes that is served together, and each column a bank. A number above 1 means that they take turns."),
      el("thead", el("tr", el("td"), head)),
      el("tbody", phases.map(row)),
    ),
  );
}

function memoryCard(code) {
  if (!code.memory) return null;
  const { launch, sums, accesses, access_count, races, race_count } = code.memory;
  const access = (each, at) =>
    el(
      "details",
      { open: at === 0 },
      el("summary", each.title),
      sentences(each.remarks),
      each.lanes.length > 0 && bankMap(each),
      el("p", jumpTo(code, each.position, "Show the instruction")),
    );
  const raceCards = (shown) => el("", shown.map((item) => findingCard(item, code.selectPosition)));
  const isCut = accesses.length < access_count || races.length < race_count;
  return el(
    "section.card",
    el("h2", "Memory", el("small", "one workgroup, without waivers; silence is no proof")),
    races.length > 0 && inPortions(races, 2, raceCards),
    accesses.map(access),
    isCut && el("p", "There are more; ", el("code", "gfxlens memory --all"), " lists them."),
    [launch, ...sums].map((sentence) => el("p.faint", sentence)),
  );
}
