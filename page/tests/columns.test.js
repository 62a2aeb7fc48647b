import assert from "node:assert/strict";
import { test } from "node:test";

import { decodeColumn } from "../web/model/data.js";

// The test in `src/column.rs` encodes the same values.
test("a column keeps signs, gaps and large values", () => {
  assert.deepEqual([...decodeColumn("?@B_@__________G")], [0, NaN, -1, 16, 2 ** 52]);
});
