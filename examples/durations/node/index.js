// Reads and writes durations such as `1h30m`.

const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000],
  ["s", 1_000],
  ["ms", 1],
];
const PARTS = UNITS.map(([name]) => `(?:([0-9]+)${name})?`).join("");
const PATTERN = new RegExp(`^[ \r\n]*(?=[0-9])${PARTS}[ \r\n]*$`);

/** The milliseconds in `text`, whose units go from large to small. */
export function parse(text) {
  const match = PATTERN.exec(text);
  if (!match) throw new RangeError("not a duration");
  const total = UNITS.reduce((sum, [, size], n) => sum + Number(match[n + 1] ?? 0) * size, 0);
  if (total > Number.MAX_SAFE_INTEGER) throw new RangeError("too long");
  return total;
}

/** The text that `parse` reads as `millis`, in the largest units. */
export function spell(millis) {
  let text = "";
  for (const [name, size] of UNITS) {
    if (millis >= size) text += `${Math.floor(millis / size)}${name}`;
    millis %= size;
  }
  return text || "0s";
}
