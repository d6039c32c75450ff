import { openSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

import { parse } from "../node/index.js";

function answer(input) {
  try {
    return { value: parse(input) };
  } catch (error) {
    if (error instanceof RangeError) return { rejected: error.message };
    throw error;
  }
}

const replies = openSync(process.env.REPLIES, "w");
writeFileSync(replies, "ready\n");
for await (const line of createInterface({ input: process.stdin })) {
  const { id, input } = JSON.parse(line);
  writeFileSync(replies, JSON.stringify({ id, ...answer(input) }) + "\n");
}
