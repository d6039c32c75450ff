// When each task ran, the chain that no number of jobs could shorten, and what reuse saved.

const MAX_BARS = 24;
const MAX_SAVINGS = 6;

const ran = work.filter((task) => task.status !== "reused" && task.seconds !== undefined);
const reused = work.filter((task) => task.status === "reused");
const timeSaved = sum(reused, (task) => task.saved);

function criticalPath() {
  const total = new Map();
  const longest = (among) => among.reduce((best, task) => (!best || total.get(task) > total.get(best) ? task : best), null);
  for (const task of ordered) total.set(task, (task.group ? 0 : (task.seconds ?? 0)) + most(task.before, (other) => total.get(other)));
  const path = new Set();
  for (let task = longest(ordered); task; task = longest(task.before)) path.add(task);
  return ran.filter((task) => path.has(task));
}

function bar(task, start, seconds, span, extra = "") {
  const style = `left:${(100 * start) / span}%;width:${(100 * seconds) / span}%`;
  return h(`i.${task.status}${extra}`, { style, title: `${task.name}: ${duration(seconds)}` });
}

const track = (label, bars, seconds) => h("div.track", label, h("div.lane", bars), h("span.time", duration(seconds)));

function runTracks() {
  const critical = new Set(criticalPath());
  const span = Math.max(record.seconds ?? 0, most(ran, (task) => (task.start ?? 0) + task.seconds)) || 1;
  const weight = (task) => 2 * (task.status === "failed") + critical.has(task);
  const ranked = ran.toSorted((a, b) => weight(b) - weight(a) || b.seconds - a.seconds);
  const [own, rest] = [ranked.slice(0, MAX_BARS), ranked.slice(MAX_BARS)];
  const draw = (task) => bar(task, task.start ?? 0, task.seconds, span, critical.has(task) ? ".critical" : "");
  const ticks = [0, 0.5, 1].map((part) => h("span", part ? duration(part * span) : "0"));
  const length = duration(sum([...critical], (task) => task.seconds));
  return [
    h("p.legend", h("i.critical"), `Critical path: ${length} through ${plural(critical.size, "task")}, of ${duration(sum(ran, (task) => task.seconds))} of work.`),
    own.sort((a, b) => a.start - b.start).map((task) => track(link(task), draw(task), task.seconds)),
    rest.length && track(h("span.quiet", plural(rest.length, "other task")), rest.map(draw), sum(rest, (task) => task.seconds)),
    track(h("span"), h("div.ticks", ticks)),
  ];
}

function savingTracks() {
  const top = reused.filter((task) => task.saved).sort((a, b) => b.saved - a.saved).slice(0, MAX_SAVINGS);
  return [
    h("p.legend", h("i.reused"), `Reuse saved ${duration(timeSaved)} of work in ${plural(reused.length, "task")}.`),
    top.map((task) => track(link(task), bar(task, 0, task.saved, top[0].saved), task.saved)),
  ];
}

const timelineSection = () =>
  (ran.length || reused.length) &&
  section("timeline", "Timeline", h("div.card", ran.length && runTracks(), reused.length && savingTracks()));

