// One task: its findings, its tables, its log, and the panel that shows them all.

const isTest = (finding) => finding.code === "test/failed";
const place = ({ path, line, column }) => [path, line, line && column].filter(Boolean).join(":");

const withCode = (text) => text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));

function findingLine(finding) {
  return h("div.line",
    finding.location && h("code.place", place(finding.location)),
    h("span.message", finding.message),
    h("span.code", finding.code));
}

function findingView(finding) {
  return h("li.finding",
    findingLine(finding),
    finding.hint && h("p.hint", h("b", "Fix "), withCode(finding.hint)),
    finding.detail && copyable(terminal(finding.detail)));
}

function evidence(task) {
  const tests = ["failed", "passed", "skipped"].filter((status) => task.tests?.[status]);
  return [
    tests.length && `tests: ${tests.map((status) => `${number(task.tests[status])} ${status}`).join(", ")}`,
    task.checks && `${plural(task.checks, "check")} held`,
  ].filter(Boolean).join(", ");
}

function why({ status, reason, pending }) {
  if (status === "pending") return pending;
  return reason && (status === "passed" || status === "failed") ? `ran because ${reason}` : reason;
}

function cell(value) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  const percent = /^(\d{1,3}(\.\d+)?) ?%( \([\d,/]+\))?$/.exec(text);
  if (percent) return h("td.number.percent", { style: `--part:${Math.min(100, percent[1])}%` }, text);
  if (typeof value === "number" || /^-$|^[-+]?[\d,./]+ ?[a-zA-Z%×]{0,3}$/.test(text)) return h("td.number", text);
  return h(/\n|^[[{]/.test(text) ? "td.source" : "td", h("div", text));
}

const collator = new Intl.Collator("en", { numeric: true });
const compare = (a, b) => (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b));

function tableView({ title, columns, rows }) {
  const [body, foot] = [h("tbody"), h("div")];
  const search = rows.length > 15 && h("input", { type: "search", placeholder: "Filter rows", "aria-label": `Filter ${title}`, oninput: draw });
  let [sorted, direction] = [-1, 1];
  function draw() {
    const wanted = search ? search.value.toLowerCase() : "";
    const kept = rows.filter((row) => !wanted || row.join(" ").toLowerCase().includes(wanted));
    if (sorted >= 0) kept.sort((a, b) => direction * compare(a[sorted], b[sorted]));
    body.replaceChildren();
    foot.replaceChildren(paged(body, kept, (row) => h("tr", row.map(cell)), 15));
  }
  draw();
  const heads = columns.map((column, index) => {
    const onclick = () => {
      [sorted, direction] = [index, sorted === index ? -direction : 1];
      draw();
    };
    const numeric = body.firstChild?.children[index]?.matches(".number");
    return h(numeric ? "th.number" : "th", h("button", { onclick, title: "Sort" }, column));
  });
  return h("div.table",
    h("div.bar", h("h4", title), search),
    h("div.scroll", h("table", h("thead", h("tr", heads)), body)), foot);
}

const gateViews = (task) => [
  task.notes && pagedList("ul.notes", task.notes, (note) => h("li", note), 10),
  task.tables?.map(tableView),
];

function logView(task) {
  const path = task.log?.startsWith(".gatewright/") && task.log.split("/").slice(1).map(encoded).join("/");
  const text = logs.get(task.name);
  return task.log && [
    h("div.bar", h("h4", "Log"), path && h("a", { href: `./${path}` }, "The whole file")),
    text ? h("div.log", terminal(text)) : h("p.quiet", text === "" ? "It printed nothing." : `It is in ${task.log}.`),
  ];
}

function taskPanel(task) {
  const links = (names) => names && pagedList("div.links", names, (name) => (tasks.has(name) ? link(tasks.get(name)) : name), 20);
  const rows = Object.entries({
    Status: task.status,
    Why: task.reason,
    Pending: task.pending,
    Evidence: evidence(task),
    Kind: task.kind,
    Time: [duration(task.seconds), task.cpu && `${duration(task.cpu)} CPU`, task.saved && `first took ${duration(task.saved)}`].filter(Boolean).join(", "),
    Memory: task.memory && `${(task.memory / 2 ** 20).toFixed(1)} MB`,
    Exit: task.exit?.toString(),
    Worker: task.worker,
    Needs: links(task.needs),
    After: links(task.after),
    From: links(task.from),
    Declared: task.line && h("code", `manifests/pipeline.yaml:${task.line}`),
    Fingerprint: task.fingerprint && [h("code", task.fingerprint), task.key && ` (${task.key})`],
  });
  const facts = task.facts && h("details", h("summary", "Facts"), terminal(JSON.stringify(task.facts, null, 2)));
  return h("div.panel",
    h("form.bar", { method: "dialog" }, h("h3", sign(task.status), task.name), h("button", "Close")),
    h("dl", rows.map(([term, value]) => value && [h("dt", term), h("dd", value)])),
    task.findings && pagedList("ul.findings", task.findings, findingView, 20),
    gateViews(task), facts, logView(task));
}

function taskRow(task) {
  return h("a.row", { href: address(task) },
    h("span.name", sign(task.status), task.name),
    h(`span.status.${task.status}`, task.status),
    h("span.time", duration(task.seconds)),
    h("span.quiet.why", [evidence(task), why(task)].filter(Boolean).join(" · ")));
}

// Every task, with a filter. `narrow` shows a given set, for the graph's bundles.
function taskList() {
  const all = work.toSorted(worstFirst);
  const list = h("div");
  const search = h("input", { type: "search", placeholder: "Filter by name or log", "aria-label": "Filter tasks", oninput: () => draw() });
  const choices = [["all", all], ...groupBy(all, (task) => task.status)].map(([word, members]) =>
    h("button", { onclick: (event) => narrow(members, event.target) }, `${word} ${number(members.length)}`));
  let chosen = all;
  function draw() {
    const wanted = search.value.toLowerCase();
    const has = (text) => text?.toLowerCase().includes(wanted);
    const kept = chosen.filter((task) => has(task.name) || has(logs.get(task.name)));
    list.replaceChildren(...(kept.length ? pagedList("div.rows", kept, taskRow, 30) : [h("p.quiet", "No task matches.")]));
  }
  function narrow(members, button) {
    chosen = members;
    if (!button) search.value = "";
    for (const choice of choices) choice.setAttribute("aria-pressed", choice === button);
    draw();
  }
  narrow(all, choices[0]);
  return { narrow, view: section("tasks", "Tasks and logs", h("div.card", h("div.bar", h("div.choices", choices), search), list)) };
}

