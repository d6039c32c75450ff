// The page from top to bottom: the verdict, what to fix, and then the rest.

const ENDINGS = {
  interrupted: "A signal ended this run. Nothing is known about the cancelled tasks.",
  unfinished: "This run has not ended, or it was killed. It proves nothing.",
};

const short = (ref) => ref.replace(/^([0-9a-f]{10})[0-9a-f]{30,}$/, "$1");

function headerParts() {
  const command = ["doit", ...(record.selected ?? []), ...(record.args ? ["--", ...record.args] : [])];
  const about = [
    h("code", command.map(quoted).join(" ")),
    record.commit && h("span", h("code", { title: record.commit }, short(record.commit)), record.dirty && " with uncommitted changes"),
    record.base && h("span", "against ", h("code", short(record.base))),
    record.shard && h("span", `shard ${record.shard.index} of ${record.shard.count}`),
    record.jobs && h("span", plural(record.jobs, "job")),
    h("span", record.started.replace("T", " ").replace("Z", " UTC")),
  ];
  const [tests, checks] = [sum(work, (task) => task.tests?.passed), sum(work, (task) => task.checks)];
  const figures = Object.entries({
    "wall time": duration(record.seconds),
    "saved by reuse": timeSaved && duration(timeSaved),
    "tests passed": tests && number(tests),
    "checks held": checks && number(checks),
  });
  const shares = [...groupBy(work.toSorted(worstFirst), (task) => task.status)];
  return [
    h("div.figures", figures.map(([label, value]) => value && h("div", h("b", value), label))),
    h("div.about", about),
    h("div.shares", shares.map(([status, { length }]) => h(`i.${status}`, { style: `flex:${length}`, title: `${length} ${status}` }))),
  ];
}

function blockedBy(task) {
  const found = new Set([task]);
  for (const one of found) for (const other of one.next) if (other.status === "blocked" || other.group) found.add(other);
  return [...found].filter((other) => other.status === "blocked" && !other.group);
}

function failureCard(task) {
  const all = task.findings ?? [];
  const tests = all.filter(isTest);
  const implied = (finding) => finding.code === "task/exit" && task.exit > 0 && !finding.hint;
  const others = all.filter((finding) => !isTest(finding) && !implied(finding));
  // A command that only exited badly has nothing to show but the end of its log.
  const explained = all.some((finding) => finding.detail || !finding.code.startsWith("task/"));
  const log = !explained && logs.get(task.name)?.trimEnd();
  const blocked = blockedBy(task);
  // A gate may pass without the base that it was judged against.
  const again = ["doit", task.name, ...(task.kind && record.base ? ["--base", short(record.base)] : [])];
  const count = tests.length + others.length;
  const said = count ? plural(count, "finding") : task.exit ? `exited with status ${task.exit}` : "failed";
  return h("article.card.failure",
    h("div.bar", h("h3", link(task), h("span.quiet", said)), copyable(h("code", again.map(quoted).join(" ")))),
    others.length && pagedList("ul.findings", others, findingView, 3),
    tests.length && [
      h("ul.findings", tests.slice(0, 3).map((finding) => h("li.finding", findingLine(finding)))),
      h("a", { href: "#tests" }, `${plural(tests.length, "failed test")} in full`),
    ],
    log && h("div.tail", terminal(log.split("\n").slice(-200).join("\n"))),
    blocked.length && h("div.links", h("span.quiet", "Blocks"), blocked.slice(0, 8).map(link), blocked.length > 8 && `and ${blocked.length - 8} more`));
}

function fixSection() {
  const failed = work.filter((task) => task.status === "failed");
  const ending = ENDINGS[record.status];
  return (failed.length || record.findings || ending) && section("fix", "To fix",
    ending && h("p.card", ending),
    record.findings && h("article.card.failure", pagedList("ul.findings", record.findings, findingView, 20)),
    pagedList("div", failed, failureCard, 6));
}

function testsSection() {
  const folded = (finding, index) => h("li.finding",
    h("details", { open: !index && "" }, h("summary", findingLine(finding)), finding.detail && terminal(finding.detail)));
  const failed = work.toSorted(worstFirst).filter((task) => task.findings?.some(isTest));
  const card = (task) => h("article.card", h("h3", link(task), h("span.quiet", evidence(task))),
    pagedList("ul.findings", task.findings.filter(isTest), folded, 10));
  return failed.length && section("tests", "Failed tests", pagedList("div", failed, card, 6));
}

function gatesSection() {
  const gates = work.filter((task) => task.tables || task.notes).sort(worstFirst);
  const card = (task) => h("article.card", h("h3", link(task), h("span.quiet", evidence(task))), gateViews(task));
  return gates.length && section("gates", "Gates", pagedList("div", gates, card, 12));
}

// The open task is in the address, so that a link can lead to it and Back closes it.
function taskDialog() {
  const dialog = h("dialog", { "aria-label": "Task" });
  const addressed = () => location.hash.startsWith("#task=") && [...tasks.values()].find((task) => address(task) === location.hash);
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  dialog.onclose = () => !dialog.open && addressed() && location.replace("#-");
  onhashchange = () => {
    const task = addressed();
    if (!task) return dialog.close();
    dialog.replaceChildren(taskPanel(task));
    dialog.showModal();
    dialog.querySelector(".log pre")?.scrollTo(0, 1e9);
  };
  return dialog;
}

const list = taskList();
const sections = [
  fixSection(),
  work.length && graphSection(list.narrow),
  timelineSection(),
  testsSection(),
  gatesSection(),
  work.length && list.view,
].filter(Boolean);

fill(document.querySelector("header"), {}, headerParts());
fill(document.body, {}, [
  h("nav", sections.map(({ id, firstChild }) => h("a", { href: `#${id}` }, firstChild.textContent))),
  h("main", record.warnings?.map((warning) => h("p.card.warning", h("b", "Warning "), warning)), sections),
  h("footer.quiet", `gatewright ${record.gatewright}`),
  taskDialog(),
]);
for (const pre of document.querySelectorAll(".tail pre")) pre.scrollTop = pre.scrollHeight;
onhashchange();
