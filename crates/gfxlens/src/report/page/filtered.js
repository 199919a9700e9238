// A table that can be filtered and sorted, with all of that in the link.

/** `short_id` of name.rs. The table has no room for mangled names, but a whole one gives its ID. */
function shortId(mangled) {
  const step = (hash, byte) => Math.imul(hash ^ byte, 0x01000193);
  return (new TextEncoder().encode(mangled).reduce(step, 0x811c9dc5) >>> 8)
    .toString(16)
    .padStart(6, "0");
}

/** As `-k` does, it ignores blanks, and takes `*` for any text and `^` and `$` for the ends. */
function textTest(typed, textsOf) {
  const squeezed = (text) => text.toLowerCase().replaceAll(" ", "");
  const pieces = squeezed(typed).split("*");
  const matches = (text) => {
    let from = 0;
    return pieces.every(
      (piece) => (from = text.indexOf(piece, from)) >= 0 && (from += piece.length) >= 0,
    );
  };
  // Most texts stand in many rows.
  const known = new Map();
  const passes = (text) =>
    known.get(text) ?? known.set(text, matches(`^${squeezed(text)}$`)).get(text);
  const id = typed.trim().startsWith("_Z") && shortId(typed.trim());
  return (item) => item.id === id || textsOf(item).some(passes);
}

/** What is unknown comes last either way. */
function sorted(list, { by }, isFalling) {
  const compare = ([a], [b]) =>
    (a == null) - (b == null) || ((a > b) - (a < b)) * (isFalling ? -1 : 1);
  return list
    .map((item) => [by(item), item])
    .sort(compare)
    .map(([, item]) => item);
}

/** A list to choose one of the values of `field`, if the items have several. */
function choiceOf(items, field, title) {
  const values = [...new Set(items.map((item) => item[field]))].sort();
  // Paths differ at their ends.
  const option = (value) =>
    new Option(value.length > 50 ? `\u2026${value.slice(-49)}` : value, value);
  const options = [new Option(`All ${title.toLowerCase()}s`, ""), values.map(option)];
  const select = el("select", { ariaLabel: title, hidden: values.length < 2 }, options);
  const linked = linkState().get(title.toLowerCase());
  select.value = values.includes(linked) ? linked : "";
  return { key: title.toLowerCase(), field, select };
}

function itemTable(
  columns,
  items,
  header = (column) => el(`th.${column.kind ?? ""}`, column.title),
) {
  const row = (item) =>
    el(
      "tr",
      columns.map(({ kind, title, cell }) => titledCell(kind ?? "", title, cell(item))),
    );
  const head = el("thead", el("tr", columns.map(header)));
  return scrolling(el("table.kernels.stacks", head, el("tbody", items.map(row))));
}

/**
 * A column has a `title`, a `cell`, and `by` to sort on; where `isFalling`, the largest comes first. A filter
 * has a `key` for the link, a `title`, a `count` and a `test`. `total` counts unlisted items too.
 */
function filteredTable({ view, items, total, noun, first, columns, filters, choices, textsOf }) {
  const [results, status, state] = [el(""), el("span.status", { role: "status" }), linkState()];
  const search = el("input", {
    type: "search",
    placeholder: "Filter by name or ID",
    ariaLabel: "Filter",
    value: state.get("name") ?? "",
  });
  const lists = choices.map(([field, title]) => choiceOf(items, field, title));
  const boxes = filters.map(({ key }) =>
    el("input", { type: "checkbox", checked: state.has(key) }),
  );
  const linkedColumn = columns.find(({ title }) => title === state.get("sort"));
  let order = linkedColumn && { column: linkedColumn, isFalling: state.has("falling") };

  const header = (column) => {
    const isOn = order?.column === column;
    const onclick = () => {
      order = { column, isFalling: isOn ? !order.isFalling : column.isFalling };
      update();
      results.querySelector("[aria-sort] button").focus();
    };
    const ariaSort = isOn ? (order.isFalling ? "descending" : "ascending") : null;
    return el(`th.${column.kind ?? ""}`, { ariaSort }, el("button", { onclick }, column.title));
  };

  function update() {
    setLinkState(view, {
      name: search.value,
      ...Object.fromEntries(lists.map(({ key, select }) => [key, select.value])),
      ...Object.fromEntries(filters.map(({ key }, at) => [key, boxes[at].checked])),
      sort: order?.column.title,
      falling: order?.isFalling,
    });
    const tests = filters.filter((_, at) => boxes[at].checked).map((filter) => filter.test);
    for (const { field, select } of lists)
      if (select.value) tests.push((item) => item[field] === select.value);
    if (search.value) tests.push(textTest(search.value, textsOf));
    let list = items.filter((item) => tests.every((test) => test(item)));
    if (order) list = sorted(list, order.column, order.isFalling);
    const part = list.length < total ? `${number(list.length)} of ` : "";
    status.textContent = part + plural(total, noun) + (order ? "" : `, ${first} first`);
    results.replaceChildren(inPortions(list, 100, (shown) => itemTable(columns, shown, header)));
  }
  update();

  const chips = filters.map(({ title, count }, at) =>
    el("label.chip", boxes[at], title, el("b", number(count))),
  );
  const selects = lists.map(({ select }) => select);
  return [el(".controls", { oninput: update }, search, selects, chips, status), results];
}
