// The scripts in this folder are joined into one module, in the order that page.py gives.
// Text from the run reaches the page through text nodes only, never as markup.

const embedded = (id) => JSON.parse(document.getElementById(id).textContent);
const record = embedded("record");
const logs = new Map(Object.entries(embedded("logs")));
const tasks = new Map(Object.entries(record.tasks).map(([name, task]) => [name, { ...task, name }]));
const work = [...tasks.values()].filter((task) => !task.group);

// Worst first. Each has a sign, so that colour is never the only cue.
const SIGNS = { failed: "✕", blocked: "⊘", cancelled: "■", pending: "◔", passed: "✓", reused: "↻", unselected: "–" };
const STATUSES = Object.keys(SIGNS);
const worstFirst = (a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status);

function fill(element, properties, children) {
  for (const [key, value] of Object.entries(properties)) {
    if (key.startsWith("on")) element[key] = value;
    else if (value !== undefined && value !== false) element.setAttribute(key, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

// h("a.class.other", {attributes}, ...children); the attributes are optional.
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  return fill(document.createElement(tag), { class: classes.join(" ") || false, ...properties }, children);
}

const svg = (tag, properties, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);

const sum = (items, value) => items.reduce((total, item) => total + (value(item) ?? 0), 0);
const most = (items, value) => items.reduce((top, item) => Math.max(top, value(item) ?? 0), 0);
const number = (value) => value.toLocaleString("en");
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(key(item))) groups.set(key(item), []);
    groups.get(key(item)).push(item);
  }
  return groups;
}

function duration(seconds) {
  if (seconds === undefined) return "";
  if (seconds < 1) return `${Math.round(seconds * 1000)}ms`;
  if (seconds < 60) return `${seconds.toFixed(1)}s`;
  const whole = Math.round(seconds);
  return `${Math.floor(whole / 60)}m${String(whole % 60).padStart(2, "0")}s`;
}

// A file name that is not valid Unicode arrives with lone surrogates, which no address can hold.
const encoded = (text) => encodeURIComponent(text.toWellFormed()).replaceAll("'", "%27");
const address = (task) => `#task=${encoded(task.name)}`;
const sign = (status) => h(`span.sign.${status}`, { title: status }, SIGNS[status]);
const link = (task) => h("a.task", { href: address(task) }, sign(task.status), task.name);
const section = (id, title, ...body) => h("section", { id }, h("h2", title), body);
const quoted = (word) => (/^[\w.+@/:=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

// Draws the first items into `list` and returns a button for more, so that size costs nothing.
function paged(list, items, draw, first) {
  let shown = 0;
  const button = h("button.more", { onclick: () => show(200) });
  function show(count) {
    list.append(...items.slice(shown, (shown += count)).map(draw));
    button.textContent = `Show more (${number(items.length - shown)} left)`;
    button.hidden = shown >= items.length;
  }
  show(first);
  return button;
}

function pagedList(selector, items, draw, first) {
  const list = h(selector);
  return [list, paged(list, items, draw, first)];
}

const COLOURS = ["", "red", "green", "yellow", "blue", "magenta", "cyan", ""];
const ESCAPES = /\x1b\[([0-9;]*)m|\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z])/g;

// Text as a terminal would leave it: coloured, and with redrawn lines drawn once.
function terminal(text) {
  const lines = text.split("\n").map((line) => line.split("\r").findLast(Boolean) ?? "");
  const pre = h("pre", { tabindex: 0 });
  let [colour, bold] = ["", false];
  lines.join("\n").trimEnd().split(ESCAPES).forEach((part, index) => {
    if (index % 2 === 0) {
      pre.append(colour || bold ? h("span", { class: `${colour}${bold ? " bold" : ""}` }, part) : part);
      return;
    }
    const codes = part?.split(";").map(Number) ?? [];
    while (codes.length) {
      const code = codes.shift();
      if (code === 38 || code === 48) codes.splice(0, codes[0] === 5 ? 2 : 4);
      if (code === 0 || code === 1 || code === 22) bold = code === 1;
      if (code === 0 || code === 38 || code === 39) colour = "";
      if ((code >= 30 && code < 38) || (code >= 90 && code < 98)) colour = COLOURS[code % 10];
    }
  });
  return pre;
}

function copyable(element) {
  const button = h("button.copy", "Copy");
  button.onclick = () => {
    // The clipboard API is refused on plain http and in the frames that CI services use.
    getSelection().selectAllChildren(element);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  };
  return h("div.copyable", element, button);
}

// Each task after all that it waits for, with `before` and `next` set to its neighbours.
function inOrder() {
  for (const task of tasks.values()) task.next = [];
  for (const task of tasks.values()) {
    const names = new Set([task.needs, task.after, task.from].flat());
    task.before = [...names].map((name) => tasks.get(name)).filter(Boolean);
    for (const other of task.before) other.next.push(task);
  }
  const waiting = new Map([...tasks.values()].map((task) => [task, task.before.length]));
  const order = [...tasks.values()].filter((task) => !task.before.length);
  for (const task of order) {
    for (const other of task.next) if (waiting.set(other, waiting.get(other) - 1).get(other) === 0) order.push(other);
  }
  return order;
}

const ordered = inOrder();

