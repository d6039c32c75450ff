// The graph, in columns from left to right. A crowded column is bundled, so any size stays readable.

const BOX = { width: 178, height: 30, gap: 8, lane: 4, step: 226 };
const MAX_BOXES = 12;
const MAX_ROUTED_COLUMNS = 20;

// One box a task if that fits; else one a family and status; else one a status.
function bundle(members) {
  const failed = new Set(members.filter((task) => task.status === "failed").slice(0, 5));
  const family = (task) => task.name.split(":")[0];
  const keys = [
    (task) => task,
    (task) => (failed.has(task) ? task : `${task.status} ${family(task)}`),
    (task) => (failed.has(task) ? task : task.status),
  ];
  const groups = keys.map((key) => groupBy(members, key)).find((found, index) => found.size <= MAX_BOXES || index === 2);
  return [...groups.values()].map((inside) => {
    const [first] = inside;
    const shared = inside.every((task) => family(task) === family(first));
    const label = inside.length === 1 ? first.name : shared ? `${family(first)}:*` : first.status;
    return { inside, label, status: first.status, before: new Set(), height: BOX.height };
  });
}

function boxView(box, narrow) {
  const [task] = box.inside;
  const single = box.inside.length === 1;
  const properties = single
    ? { href: address(task), title: `${task.name}: ${task.status}` }
    : { href: "#tasks", title: `${plural(box.inside.length, "task")} ${box.status}`, onclick: () => narrow(box.inside) };
  const note = single ? task.status !== "reused" && duration(task.seconds) : `×${box.inside.length}`;
  const shape = single ? (task.group ? ".group" : "") : ".bundle";
  return h(`a.box.${box.status}${shape}`, properties, sign(box.status), h("span.label", box.label), h("span.time", note));
}

function layOut(joined) {
  const depth = new Map();
  for (const task of joined) depth.set(task, most(task.before, (other) => depth.get(other) + 1));
  const byDepth = groupBy(joined, (task) => depth.get(task));
  const columns = Array.from({ length: byDepth.size }, (_, index) => bundle(byDepth.get(index)));
  const boxOf = new Map();
  columns.forEach((column, index) => {
    for (const box of column) {
      box.column = index;
      for (const task of box.inside) boxOf.set(task, box);
    }
  });
  // An edge that skips a column takes a lane through it, or it would seem to end at a box there.
  const onwards = (from) => {
    if (!from.lane) {
      from.lane = { column: from.column + 1, before: new Set([from]), height: BOX.lane };
      columns[from.lane.column].push(from.lane);
    }
    return from.lane;
  };
  for (const task of joined) {
    for (const other of task.before) {
      let from = boxOf.get(other);
      while (columns.length <= MAX_ROUTED_COLUMNS && from.column + 1 < depth.get(task)) from = onwards(from);
      boxOf.get(task).before.add(from);
    }
  }
  for (const column of columns) {
    for (const box of column) box.wish = box.before.size && sum([...box.before], (from) => from.middle) / box.before.size;
    let top = 0;
    for (const box of column.sort((a, b) => a.wish - b.wish)) {
      box.middle = Math.max(top + box.height / 2, box.wish - (column.length > 3 ? BOX.height : 0));
      top = box.middle + box.height / 2 + BOX.gap;
    }
  }
  return columns.flat();
}

function edgeView(from, to) {
  const [left, right] = [from.column * BOX.step + BOX.width, to.column * BOX.step];
  const [half, end] = [(left + right) / 2, to.inside ? "" : `h${BOX.width}`];
  return svg("path", { d: `M${left} ${from.middle}C${half} ${from.middle} ${half} ${to.middle} ${right} ${to.middle}${end}` });
}

function graphSection(narrow) {
  // A group that nothing waits for, such as `ci`, would only add an edge from every task.
  const shown = new Set();
  for (const task of ordered.toReversed()) if (!task.group || task.next.some((other) => shown.has(other))) shown.add(task);
  const alone = (task) => !task.before.length && !task.next.some((other) => shown.has(other));
  const boxes = layOut(ordered.filter((task) => shown.has(task) && !alone(task)));
  const width = most(boxes, (box) => box.column * BOX.step + BOX.width + 4);
  const height = most(boxes, (box) => box.middle + BOX.height / 2 + 4);
  const edges = boxes.flatMap((to) => [...to.before].map((from) => ({ from, to, path: edgeView(from, to) })));
  const drawn = boxes.filter((box) => box.inside).map((box) => {
    const view = boxView(box, narrow);
    view.style = `left:${box.column * BOX.step}px;top:${box.middle - BOX.height / 2}px;width:${BOX.width}px`;
    view.onmouseenter = view.onfocus = () => light(edges, box);
    view.onmouseleave = view.onblur = () => light(edges, null);
    return view;
  });
  const lines = svg("svg", { width, height, "aria-hidden": true }, edges.map((edge) => edge.path));
  const single = bundle(ordered.filter((task) => shown.has(task) && alone(task)));
  return section("graph", "Graph", h("div.card",
    boxes.length && h("div.scroll", h("div.graph", lines, drawn)),
    single.length && h("div.singles", single.map((box) => boxView(box, narrow)))));
}

// Marks the edges of one box, through their lanes.
function light(edges, box) {
  const [into, out] = [new Set([box]), new Set([box])];
  for (const { from, to } of edges.toReversed()) if (into.has(to) && !from.inside) into.add(from);
  for (const { from, to } of edges) if (out.has(from) && !to.inside) out.add(to);
  for (const { from, to, path } of edges) path.classList.toggle("lit", into.has(to) || out.has(from));
}

