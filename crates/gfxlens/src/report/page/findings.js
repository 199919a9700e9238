// The findings of `check`, and the races.

/** `reveal(position)` shows an instruction. It is given on the page of the finding's kernel. */
function findingCard({ severity, rule, message, owner, row, sites, help }, reveal) {
  const site = ([position, line, text]) => ({
    cells: [el("code.faint", position), line, el("code", text)],
    action: reveal && (() => reveal(position)),
  });
  return el(
    `article.finding.${severity}`,
    el("p", el("b", `${severity}[${rule}]`), " ", message),
    !reveal && el("p.faint", kernelLink(row, owner, sites.at(-1)?.[0])),
    sites.length > 0 && grid(["", "", ""], sites.map(site)),
    help && el("p", help),
  );
}

const findingCards = (items, portion, reveal) =>
  inPortions(items, portion, (shown) =>
    el(
      "",
      shown.map((item) => findingCard(item, reveal)),
    ),
  );

/** The commands that list the findings of these rules. */
function commandsFor(rules, selection = "") {
  const names = [...new Set(rules.map((rule) => rule.command))].sort();
  return names.map((name, at) => [
    at > 0 && " and ",
    el("code", `gfxlens ${name} --all ${selection}`),
  ]);
}

function findingsView() {
  const { totals, rules, patterns, items, count } = data.findings;
  if (count === 0) return el("section.card", sentences(totals));
  const list = el("");
  const show = (rule, pattern) => {
    const isChosen = (item) =>
      (!rule || item.rule === rule.name) &&
      (!pattern || (item.pattern === pattern.pattern && item.severity === pattern.severity));
    const chosen = items.filter(isChosen);
    const all = (pattern ?? rule)?.count ?? count;
    const title = `${chosen.length < all ? `${number(chosen.length)} of ` : ""}${plural(all, "finding")}`;
    const heading = el(
      "h2",
      { tabIndex: -1 },
      title,
      rule && ` of ${rule.name}`,
      pattern && `: ${pattern.pattern}`,
    );
    const back = rule && el("button", { onclick: () => choose() }, "Show all rules");
    const own = patterns.filter((each) => each.rule === rule?.name);
    const byPattern = own.length > 1 && patternTable(own, pattern);
    const rest =
      chosen.length < all &&
      el("p.faint", "For the rest, run ", commandsFor(rule ? [rule] : rules));
    list.replaceChildren(
      el(
        "section.card",
        el(".controls", heading, back),
        rule && el("p", rule.explanation),
        byPattern,
        findingCards(chosen, 30),
        rest,
      ),
    );
    ruleTable.querySelectorAll("tbody tr").forEach((node, at) => {
      node.ariaCurrent = rules[at] === rule ? "true" : null;
    });
    setLinkState("#findings", {
      rule: rule?.name,
      pattern: pattern?.pattern,
      severity: pattern?.severity,
    });
  };
  const choose = (rule, pattern) => {
    show(rule, pattern);
    list.querySelector("h2").focus({ preventScroll: true });
    list.scrollIntoView();
  };
  const ruleNamed = (name) => rules.find((rule) => rule.name === name);
  function patternTable(shown, current) {
    const row = (each) => ({
      cells: [
        number(each.count),
        number(each.functions),
        `${each.severity}[${each.rule}]`,
        el("code", each.pattern),
      ],
      action: () => choose(ruleNamed(each.rule), each),
      isCurrent: each === current,
    });
    return inPortions(shown, 8, (first) =>
      grid(["#Findings", "#Kernels", "Rule", "Opcodes"], first.map(row)),
    );
  }
  const ruleRow = (rule) => ({
    cells: [
      quietIfZero(rule.errors, "bad"),
      quietIfZero(rule.count - rule.errors, ""),
      el("span.whole.choice", `${rule.name} (${rule.id})`),
      el("span.clipped.faint", rule.explanation),
    ],
    action: () => choose(rule),
  });
  const ruleTable = grid(["#Errors", "#Others", "Rule", "Why"], rules.map(ruleRow));
  const linked = Object.fromEntries(linkState());
  const isLinked = (each) =>
    ["rule", "pattern", "severity"].every((key) => each[key] === linked[key]);
  show(ruleNamed(linked.rule), patterns.find(isLinked));
  if (ruleNamed(linked.rule)) requestAnimationFrame(() => list.scrollIntoView());
  const byPattern =
    patterns.length > 1 && el("details", el("summary", "By pattern"), patternTable(patterns));
  return [
    linked.rule && !ruleNamed(linked.rule) && lostLink("rule"),
    el("section.card", sentences(totals), ruleTable, byPattern),
    list,
  ];
}
