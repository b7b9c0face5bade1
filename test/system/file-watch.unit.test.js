import assert from 'node:assert/strict';
import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';
import { watchFile } from '../../src/system/file-watch.ts';
import { tempFolder, writeFiles } from '../support/common.js';

/** The slow look comes only when a test asks for it. */
function follow(t, path) {
  const slowLook = t.mock.method(globalThis, 'setTimeout', () => ({ unref() {} }));
  const keepAlive = setInterval(() => {}, 1000);
  const ending = new AbortController();
  t.after(() => clearInterval(keepAlive));
  const looks = watchFile(path, async () => existsSync(path), ending.signal);
  const until = async (wanted) => {
    while ((await looks.next()).value !== wanted);
  };
  return { looks, until, ending, lookSlowly: () => slowLook.mock.calls.at(-1).arguments[0]() };
}

test('a file is seen at once in a folder that comes late, or is replaced', { timeout: 20_000 }, async (t) => {
  const folder = join(tempFolder(t), 'run');
  const { looks, until, ending } = follow(t, join(folder, 'pause'));
  await until(false);
  writeFiles(folder, { pause: '' });
  await until(true);
  rmSync(folder, { recursive: true });
  mkdirSync(folder);
  await until(false);
  writeFiles(folder, { pause: '' });
  await until(true);
  ending.abort();
  rmSync(folder, { recursive: true });
  assert.equal((await looks.next()).done, true);
});

test('a change that the kernel does not report is found by the slow look', { timeout: 20_000 }, async (t) => {
  const [target, link] = [join(tempFolder(t), 'target'), join(tempFolder(t), 'pause')];
  symlinkSync(target, link);
  const { looks, until, lookSlowly } = follow(t, link);
  await until(false);
  writeFileSync(target, '');
  const next = looks.next();
  await turn();
  lookSlowly();
  assert.equal((await next).value, true);
});
