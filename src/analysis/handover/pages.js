// The overview, the findings, each thing's page, the search, and the addresses that lead to them.

const main = document.getElementById("main");
const index = document.getElementById("index");
const search = document.getElementById("search");
const MOST_HITS = 100;

function link(thing, text = thing.title) {
  return element("a", { href: address("page", thing) }, text);
}

function path(thing) {
  const made = link(thing, ancestry(thing).map((each) => each.title).join(" / "));
  made.title = thing.label;
  return made;
}

function table(headings, rows) {
  const head = element("tr", {}, headings.map((heading) => element("th", {}, heading)));
  return element("table", {}, head, rows.map((cells) => element("tr", {}, cells.map((cell) => element("td", {}, cell)))));
}

function section(title, lines) {
  return lines.length ? [element("h2", {}, title), element("ul", {}, lines.map((line) => element("li", {}, line)))] : [];
}

// The overview names things by their labels. Each becomes a link, under its plain name.
function linked(line) {
  const pieces = [];
  let done = 0;
  for (const start of line.matchAll(/\b[A-Z]\w+:/g)) {
    if (start.index < done) continue;
    const rest = line.slice(start.index, start.index + 300);
    const ends = [...rest.matchAll(/[ ,;:]|$/g)].map((end) => rest.slice(0, end.index));
    const label = ends.findLast((candidate) => byLabel.has(candidate));
    if (!label) continue;
    pieces.push(line.slice(done, start.index), path(byLabel.get(label)));
    done = start.index + label.length;
  }
  return [...pieces, line.slice(done)];
}

function overview() {
  const tile = (count, words, className = "") => element("div", { className: `tile ${className}` }, element("b", {}, `${count}`), words);
  const total = (severity) => data.rules.filter((rule) => rule.severity === severity).reduce((sum, rule) => sum + rule.count, 0);
  const tiles = data.counts.map(([kind, count]) => tile(count, kind));
  for (const severity of ["broken", "risky"]) tiles.push(tile(total(severity), severity, total(severity) ? severity : ""));
  return [
    element("h1", {}, data.title),
    element("p", { className: "quiet" }, `As of ${data.date}. In an order, > is then and + is side by side.`),
    element("div", { className: "tiles" }, tiles),
    ...data.sections.flatMap(([title, lines]) => section(title, lines.map(linked))),
    ...section("Not read", data.gaps),
  ];
}

function review() {
  const blocks = data.rules.map((rule) => {
    const badge = element("span", { className: `badge ${rule.severity}` }, rule.severity);
    const block = element("details", {}, element("summary", {}, badge, `${rule.name.replaceAll("_", " ")} (${rule.count})`));
    block.ontoggle = () => {
      const cells = ([label, evidence, message]) => [
        [byLabel.has(label) ? path(byLabel.get(label)) : label, element("small", {}, evidence)],
        message,
      ];
      block.append(table(["Object", "What is wrong"], rule.findings.map(cells)));
      if (rule.findings.length < rule.count) block.append(element("p", {}, `And ${rule.count - rule.findings.length} more.`));
      block.ontoggle = null;
    };
    block.open = rule.severity === "broken";
    return block;
  });
  return [element("h1", {}, "Findings"), blocks.length ? "" : "No rule found anything.", ...blocks, ...section("Not read", data.gaps)];
}

function neighbours(thing, way) {
  const inside = new Set(contents(thing));
  const ofValues = VALUES.has(thing.kind);
  const found = new Set();
  for (const edge of [...inside].flatMap((each) => each[way])) {
    const other = way === "up" ? edge.from : edge.to;
    const isOfValues = edge.passage === "value" || edge.passage === "named";
    if (isOfValues === ofValues && !inside.has(other)) found.add(thing.parent || CODE.has(thing.kind) ? other : other.item);
  }
  return [...found].map(path);
}

function page(thing) {
  const details = (each) => (each.facts ?? []).map(([name, value]) => `${name}: ${value}`).join("; ");
  const findings = data.rules.flatMap((rule) =>
    rule.findings
      .filter(([label]) => label === thing.label)
      .map(([, , message]) => [element("span", { className: `badge ${rule.severity}` }, rule.severity), message]),
  );
  const content = [
    element("p", { className: "quiet" }, ancestry(thing.parent).flatMap((each) => [link(each), " / "]), thing.kind),
    element("h1", {}, thing.title),
    element("p", {}, element("a", { href: address("lineage", thing) }, "Show its lineage")),
    element("dl", {}, (thing.facts ?? []).flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)])),
    thing.code && element("pre", {}, thing.code),
    ...section("Findings", findings),
    ...section("Comes from", neighbours(thing, "up")),
    ...section("Goes to", neighbours(thing, "down")),
  ];
  for (const [kind, children] of Map.groupBy(thing.children, (child) => child.kind)) {
    content.push(element("h2", {}, `${children.length} ${kind === "hierarchy" ? "hierarchies" : `${kind}s`}`));
    content.push(table(["Name", "Details"], children.map((child) => [link(child), details(child)])));
  }
  return content;
}

function showIndex() {
  const wanted = search.value.trim().toLowerCase();
  if (!wanted) {
    const groups = [...Map.groupBy(items.filter((item) => item.is_own), (item) => item.kind)];
    groups.sort(([one], [other]) => one.localeCompare(other));
    const group = ([kind, own]) =>
      element("details", { open: own.length <= 12 }, element("summary", {}, `${kind} (${own.length})`), own.map((item) => link(item)));
    index.replaceChildren(...groups.map(group));
    return;
  }
  const rank = (thing) => {
    const title = thing.title.toLowerCase();
    if (title.includes(wanted)) return title === wanted ? 0 : 1;
    return thing.code?.toLowerCase().includes(wanted) ? 2 : 3;
  };
  const byRank = Map.groupBy(things, rank);
  const hits = [0, 1, 2].flatMap((each) => byRank.get(each) ?? []);
  const hit = (thing) => {
    const place = ancestry(thing.parent).map((each) => each.title).join(" / ");
    return link(thing, [thing.title, element("small", {}, place ? `${thing.kind} in ${place}` : thing.kind)]);
  };
  const count = element("p", { className: "quiet" }, hits.length > MOST_HITS ? `The first ${MOST_HITS} of ${hits.length}` : `${hits.length} found`);
  index.replaceChildren(count, ...hits.slice(0, MOST_HITS).map(hit));
}

function show({ keepsFolds } = {}) {
  const [view, encoded] = location.hash.slice(1).split("/");
  let thing;
  try {
    thing = byLabel.get(decodeURIComponent(encoded ?? ""));
  } catch {
    // An address that was cut short names nothing.
  }
  const scrolled = main.querySelector(".scroller");
  const position = [scrolled?.scrollLeft ?? 0, scrolled?.scrollTop ?? 0];
  let shown = { content: [element("h1", {}, "Nothing here has that address")] };
  if (view === "lineage" && (thing || !encoded)) {
    if (!keepsFolds) {
      unfolded.clear();
      if (thing) unfolded.add(thing).add(VALUES.has(thing.kind) ? thing.parent : thing);
    }
    shown = lineageView(thing);
  } else if (view === "page" && thing) {
    shown = { content: page(thing) };
  } else if (!encoded) {
    shown = { content: view === "review" ? review() : overview() };
  }
  main.className = shown.after ? "wide" : "";
  main.replaceChildren(element("article", {}, shown.content));
  main.scrollTop = 0;
  main.focus();
  if (keepsFolds) main.querySelector(".scroller")?.scrollTo(...position);
  shown.after?.();
  document.title = thing ? `${thing.title} – ${data.title}` : data.title;
  for (const tab of document.querySelectorAll("header a")) tab.ariaCurrent = tab.hash === `#${view || "overview"}` ? "page" : null;
}

document.getElementById("title").textContent = data.title;
document.getElementById("theme").onclick = () => {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
};
search.oninput = showIndex;
addEventListener("hashchange", () => show());
addEventListener("keydown", (event) => {
  const inIndex = event.target === search || index.contains(event.target);
  if (event.key === "/" && event.target !== search) {
    search.select();
  } else if (event.key === "Enter" && event.target === search) {
    index.querySelector("a")?.click();
  } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    const row = inIndex ? [search, ...index.querySelectorAll("a, summary")] : [...main.querySelectorAll(".row")];
    const at = row.indexOf(event.target);
    if (at < 0) return;
    const onward = event.key === "ArrowDown" ? row.slice(at + 1) : row.slice(0, at).reverse();
    onward.find((each) => each.checkVisibility())?.focus();
  } else {
    return;
  }
  event.preventDefault();
});
showIndex();
show();
