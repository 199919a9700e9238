// The findings, the changes, and what was left out.

const sentences = (list) => list.map((sentence) => el("p", sentence));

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

function findingsView() {
  const { totals, rules, patterns, items, count } = data.findings;
  const list = el("");
  const show = (rule) => {
    const chosen = items.filter((item) => !rule || item.rule === rule.name);
    const all = rule?.count ?? count;
    const title = `${chosen.length < all ? `${number(chosen.length)} of ` : ""}${plural(all, "finding")}`;
    const cards = inPortions(chosen, 30, (shown) =>
      el(
        "",
        shown.map((item) => findingCard(item)),
      ),
    );
    const back = rule && el("button", { onclick: () => choose() }, "Show all rules");
    const heading = el("h2", { tabIndex: -1 }, title, rule && ` of ${rule.name}`);
    list.replaceChildren(el("section.card", heading, back, cards));
    table.querySelectorAll("tbody tr").forEach((node, at) => {
      node.ariaCurrent = rules[at] === rule ? "true" : null;
    });
    setLinkState("#findings", { rule: rule?.name });
  };
  const choose = (rule) => {
    show(rule);
    list.querySelector("h2").focus();
  };
  const row = (rule) => ({
    cells: [number(rule.count), el("span.whole", `${rule.name} (${rule.id})`), rule.explanation],
    action: () => choose(rule),
  });
  const table = grid(["#Findings", "Rule", "Why"], rules.map(row));
  if (count > 0) show(rules.find((rule) => rule.name === linkState().get("rule")));
  const patternRow = (each) => ({
    cells: [number(each.count), number(each.functions), `${each.severity}[${each.rule}]`, el("code", each.pattern)],
  });
  const byPattern = (shown) => grid(["#Findings", "#Kernels", "Rule", "Opcodes"], shown.map(patternRow));
  const folded =
    patterns.length > 1 && el("details", el("summary", "By pattern"), inPortions(patterns, 20, byPattern));
  return [el("section.card", sentences(totals), count > 0 && table, folded), list];
}

/** On the page of a kernel, `isOwn`, its name is no link. */
function changeTable(items, isOwn) {
  const row = ({ is_regression, row, cells, details }) => {
    const [target, name, ...figures] = cells.map((cell, at) =>
      at > 1 ? cell.replaceAll(" -> ", " \u2192 ") : cell,
    );
    const lines =
      details.length > 0 && el("pre.faint", details.join("\n").replaceAll(" -> ", " \u2192 "));
    const remark = el(`span.${is_regression ? "bad" : ""}`, figures.pop());
    return {
      cells: [
        el("span.whole", target),
        el(".name", kernelLink(isOwn ? null : row, name), lines),
        ...figures,
        remark,
      ],
    };
  };
  return grid(["Target", "Kernel", "#Waves", "#VGPRs", "#Spills", "Change"], items.map(row));
}

function changesView() {
  const { baseline, verdict, totals, items, count } = data.changes;
  const cut =
    items.length < count &&
    el("p", `The first ${number(items.length)} of ${number(count)} changes follow.`);
  const table = items.length > 0 && inPortions(items, 100, changeTable);
  return el(
    "section.card",
    el("h2", verdict),
    el("p.faint", "Since ", baseline),
    sentences(totals),
    cut,
    table,
  );
}

function leftOutView() {
  const parts = [
    ["Limits of this page", data.left_out],
    ["Skipped", data.skipped],
    ["Warnings", data.warnings],
  ];
  const card = ([title, list]) =>
    el(
      "section.card",
      el("h2", title),
      el(
        "ul",
        list.map((text) => el("li", text)),
      ),
    );
  const cards = parts.filter(([, list]) => list.length > 0).map(card);
  return cards.length > 0 ? cards : el("section.card", el("p", "Nothing was left out."));
}
