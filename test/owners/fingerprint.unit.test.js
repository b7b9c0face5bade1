import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadAddon } from '../../src/system/addon.ts';
import { tempFolder } from '../support/common.js';

// Each CPU hands out its own range of inodes, so a reused pid can get a lower one.
test('a later file with a lower inode has another fingerprint', async (t) => {
  const { fingerprint } = loadAddon();
  const folder = tempFolder(t);
  const paths = Array.from({ length: 1000 }, (_, n) => join(folder, String(n)));
  for (const path of paths) writeFileSync(path, 'old');
  for (const [at, path] of paths.toReversed().entries()) {
    if (at % 50 === 0) await sleep(4);
    writeFileSync(path, 'new');
  }
  const prints = paths.map((path) => fingerprint(path));
  assert.equal(new Set(prints).size, paths.length);
  assert.equal(fingerprint(paths[0]), prints[0]);
});
