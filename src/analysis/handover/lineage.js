// The lineage view: items in columns, from the sources on the left to the reports on the right.

const unfolded = new Set();
const MOST_COLUMNS = 40;

// For each item, its column. Of two that feed each other, code stands first.
function columnsOf(shown, between) {
  const sources = new Map(shown.map((item) => [item, new Set()]));
  for (const edge of between) {
    if (edge.from.item !== edge.to.item) sources.get(edge.to.item).add(edge.from.item);
  }
  for (const [item, own] of sources) {
    for (const source of own) if (CODE.has(item.kind) && sources.get(source).has(item)) own.delete(source);
  }
  const columns = new Map();
  const open = new Set();
  const waiting = [...shown].sort((one, other) => CODE.has(other.kind) - CODE.has(one.kind));
  while (waiting.length) {
    const item = waiting.at(-1);
    if (!open.has(item)) {
      open.add(item);
      for (const source of sources.get(item)) if (!open.has(source)) waiting.push(source);
      continue;
    }
    waiting.pop();
    if (columns.has(item)) continue;
    let column = 0;
    for (const source of sources.get(item)) column = Math.max(column, (columns.get(source) ?? -1) + 1);
    columns.set(item, Math.min(column, MOST_COLUMNS));
  }
  // What nothing feeds stands just before its first use.
  const firstUse = new Map();
  for (const [item, own] of sources) {
    for (const source of own) firstUse.set(source, Math.min(firstUse.get(source) ?? Infinity, columns.get(item)));
  }
  for (const [item, use] of firstUse) if (!sources.get(item).size) columns.set(item, Math.max(0, use - 1));
  return columns;
}

function lineageView(selected) {
  const marks = new Map();
  const lit = new Set();
  for (const way of selected ? ["up", "down"] : []) {
    const { reached, taken } = trace(selected, way);
    for (const thing of reached) for (const each of ancestry(thing)) if (!marks.has(each)) marks.set(each, way);
    for (const edge of taken) lit.add(edge);
  }
  for (const each of ancestry(selected)) marks.set(each, each === selected ? "selected" : "holder");
  const drawn = selected
    ? [...lit]
    : edges.filter((edge) => ["rows", "code", "runs"].includes(edge.passage) && edge.from.item !== edge.to.item);
  const linked = new Set(drawn.flatMap((edge) => [edge.from.item, edge.to.item]));
  const shown = items.filter((item) => (selected ? marks.has(item) : linked.has(item)));
  shown.sort((one, other) => one.isUnknown - other.isUnknown);
  const columns = columnsOf(shown, drawn);

  // An item's trace stays at item level until a part of it is chosen.
  const showsInside = selected?.parent;
  const rows = new Map();
  function box(thing) {
    const isOpen = unfolded.has(thing);
    const inside = thing.children.filter((child) => isOpen || (showsInside && marks.has(child)));
    const row = element(
      "a",
      { href: address("lineage", thing), className: `row ${marks.get(thing) ?? ""}`, title: thing.label },
      element("small", {}, thing.workspace ? `${thing.kind} in ${thing.workspace}` : thing.kind),
      element("span", {}, thing.title),
      thing.children.length > 0 && element("i", {}, isOpen ? "−" : `+${thing.children.length - inside.length || ""}`),
    );
    if (thing.children.length) row.setAttribute("aria-expanded", isOpen);
    row.onclick = () => {
      if (thing !== selected) return;
      if (!unfolded.delete(thing)) unfolded.add(thing);
      show({ keepsFolds: true });
    };
    rows.set(thing, row);
    inside.sort((one, other) => marks.has(other) - marks.has(one));
    return element("div", { className: thing.parent ? "part" : `box ${CODE.has(thing.kind) ? "code" : ""} ${thing.isUnknown ? "unknown" : ""}` }, row, inside.map(box));
  }
  const stacks = [];
  for (const item of shown) (stacks[columns.get(item)] ??= []).push(box(item));
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const board = element("div", { className: "board" }, svg, stacks.filter(Boolean).map((boxes) => element("div", { className: "stack" }, boxes)));

  function drawEdges() {
    const origin = board.getBoundingClientRect();
    const places = new Map([...rows].map(([thing, row]) => [thing, row.getBoundingClientRect()]));
    const visible = (thing) => (rows.has(thing) ? thing : visible(thing.parent));
    const curves = new Set();
    for (const edge of drawn) {
      const [from, to] = [visible(edge.from), visible(edge.to)];
      if (from === to) continue;
      const [one, other] = [places.get(from), places.get(to)];
      const [y1, y2] = [one, other].map((at) => Math.round(at.top + at.height / 2 - origin.top));
      const isBeside = Math.abs(one.right - other.right) < 20;
      const goesBack = !isBeside && other.left < one.left;
      const x1 = Math.round((goesBack ? one.left : one.right) - origin.left);
      const x2 = Math.round((goesBack || isBeside ? other.right : other.left) - origin.left);
      const bend = isBeside ? x1 + 28 : (x1 + x2) / 2;
      const back = goesBack || isBeside ? 6 : -6;
      curves.add(`M${x1} ${y1}C${bend} ${y1} ${bend} ${y2} ${x2} ${y2}m${back} -3L${x2} ${y2}l${back} 3`);
    }
    const path = document.createElementNS(svg.namespaceURI, "path");
    path.setAttribute("d", [...curves].join(""));
    svg.classList.toggle("lit", Boolean(selected));
    svg.append(path);
    rows.get(selected)?.focus({ preventScroll: true });
    rows.get(selected)?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  const legend = selected
    ? [
        element("b", {}, ancestry(selected).map((each) => each.title).join(" / ")),
        element("span", { className: "key up" }, "feeds it"),
        element("span", { className: "key down" }, "is fed by it"),
        element("a", { href: address("page", selected) }, "Its page"),
        element("a", { href: "#lineage" }, "All items"),
      ]
    : [`${shown.length} linked items. Choose one to unfold it, and to see what feeds it and what it feeds.`];
  return { content: [element("p", { className: "legend" }, legend), element("div", { className: "scroller" }, board)], after: drawEdges };
}
