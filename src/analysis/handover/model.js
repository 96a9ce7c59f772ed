// The estate's things and edges, and the ways through them.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const things = data.things;
const byLabel = new Map();
const CODE = new Set(["Notebook", "DataPipeline", "Dataflow", "CopyJob", "Eventstream", "procedure", "function", "script"]);
const VALUES = new Set(["column", "measure", "visual", "hierarchy", "calculationItem"]);

for (const thing of things) {
  thing.parent = things[thing.parent];
  thing.item = thing.parent ? thing.parent.item : thing;
  thing.isUnknown = !thing.parent && /^[?{]/.test(thing.name);
  thing.title = thing.caption ?? (thing.isUnknown ? thing.name.replace(/^\?(.{0,8}).*/, "unknown $1") : thing.name);
  thing.children = [];
  thing.up = [];
  thing.down = [];
  thing.parent?.children.push(thing);
  // The same labels as in lineage and in findings, where a visual goes without its page.
  const above = thing.kind === "visual" ? thing.item : thing.parent;
  const prefix = above ? `${above.label}/` : thing.workspace ? `Workspace:${thing.workspace}/` : "";
  thing.label = `${prefix}${thing.kind}:${thing.name}`;
  byLabel.set(thing.label, thing);
}
const items = things.filter((thing) => !thing.parent);
const edges = data.edges.map(([from, to, passage]) => ({ from: things[from], to: things[to], passage }));
for (const edge of edges) {
  edge.from.down.push(edge);
  edge.to.up.push(edge);
}

function contents(thing) {
  return [thing, ...thing.children.flatMap(contents)];
}

function ancestry(thing) {
  return thing ? [...ancestry(thing.parent), thing] : [];
}

// All that feeds `start` or, with `way` as "down", all that it feeds, and the edges between.
function trace(start, way) {
  const ofValues = VALUES.has(start.kind);
  const followed = new Set(contents(start));
  const reached = new Set();
  const taken = new Set();
  const endsHere = new Set();
  for (const thing of followed) {
    for (const edge of thing[way]) {
      const isOfValues = edge.passage === "value" || edge.passage === "named";
      if (isOfValues !== ofValues || (endsHere.has(thing) && (way === "down" || edge.passage !== "runs"))) continue;
      const next = way === "up" ? edge.from : edge.to;
      const touchesCode = edge.passage === "named" || (edge.passage === "code" && CODE.has(next.kind));
      if (!followed.has(next) && (touchesCode || (way === "up" && edge.passage === "runs"))) endsHere.add(next);
      taken.add(edge);
      reached.add(next);
      followed.add(next);
    }
  }
  return { reached, taken };
}

// The estate's text only ever becomes a text node or a property, and never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

function address(view, thing) {
  return `#${view}/${encodeURIComponent(thing.label.toWellFormed())}`;
}
