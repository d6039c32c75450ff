import assert from "node:assert/strict";
import { test } from "node:test";

import { parse, spell } from "../index.js";

test("adds up the units", () => {
  assert.equal(parse("1h30m"), 5_400_000);
});

test("refuses units out of order", () => {
  assert.throws(() => parse("30m1h"), RangeError);
});

test("spells in the largest units", () => {
  assert.equal(spell(90_500), "1m30s500ms");
  assert.equal(spell(0), "0s");
});
