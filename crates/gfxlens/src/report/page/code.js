// A kernel's source and instructions. They share one selection with all of its charts.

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

/** The lists of `Detail` in detail.rs, as objects. `hash` is that of the kernel's page. */
function codeOf(detail, hash) {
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
    link: (changes) => setLinkState(hash, changes),
    listeners: [redrawCharts],
  };
  code.select = (at, line = instructions[at]?.line) => {
    code.selected = { at, line };
    code.listeners.forEach((listener) => listener());
  };
  code.step = (direction) =>
    instructions[code.selected.at + direction] && code.select(code.selected.at + direction);
  code.find = (position) => instructions.findIndex((each) => each.position === position);
  code.show = (at, line) => {
    code.setFolded(false);
    code.select(at, line);
  };
  code.selectPosition = (position) => code.show(code.find(position));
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

  const absence = code.looks_for_source
    ? "the files are gone, changed or no source"
    : "the text is not included";
  const hasText = lines.some((line) => line.text != null);
  const sourceTitle = el(
    "h3",
    "Source",
    el("small", hasText ? "with the most VGPRs live" : absence),
  );
  const listingTitle = el("h3", "Instructions", el("small", "with the VGPRs live after each"));
  // Below the charts the pane takes a third of the screen, so on a phone it starts folded.
  const fold = el("button.fold", { onclick: () => code.setFolded(fold.ariaExpanded === "true") });
  const showFolded = (isFolded) => {
    fold.ariaExpanded = String(!isFolded);
    fold.textContent = isFolded ? "Show the code" : "Hide the code";
  };
  const startsFolded = matchMedia("(max-width: 600px)").matches;
  code.setFolded = (isFolded) => {
    showFolded(isFolded);
    code.link({ code: isFolded !== startsFolded && (isFolded ? "hidden" : "shown") });
    code.select(code.selected.at, code.selected.line);
  };
  showFolded({ hidden: true, shown: false }[linkState().get("code")] ?? startsFolded);
  return el(
    "aside.card.code",
    { ariaLabel: "Code" },
    fold,
    lines.length > 0 && [sourceTitle, source.host],
    listingTitle,
    listing.host,
  );
}
