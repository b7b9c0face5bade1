import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { CHANNEL_FD, TASK_VARIABLE } from '../../src/probe/protocol.ts';
import { PROBE_FLAGS } from '../../src/system/v8-flags.ts';
import { afterTest, ROOT } from '../support/common.js';

// Each Node reads the options of `gc` in its own way, and none complains of those that it does not know.
test('the probe makes a full collection of its own within its first minute of samples', async (t) => {
  const options = { procfs: '/proc', sysfs: '/sys', startTime: 0 };
  const task = { backend: 'demo', options, intervalSeconds: 0.001, peakIntervalSeconds: 1 };
  const probe = spawn(process.execPath, [...PROBE_FLAGS, '--trace-gc', join(ROOT, 'dist', 'probe.cjs')], {
    env: { [TASK_VARIABLE]: JSON.stringify(task) },
    stdio: ['ignore', 'pipe', 'inherit', 'pipe'],
  });
  afterTest(t, () => probe.kill('SIGKILL'));
  const trace = text(probe.stdout);
  let samples = 0;
  for await (const line of createInterface(probe.stdio[CHANNEL_FD]))
    if (line.startsWith('{"sample"') && ++samples === 60) probe.kill();
  assert.ok(samples >= 60, `the probe ended after ${samples} samples`);
  // V8's reasons for a collection that was asked for.
  assert.match(await trace, /Mark-Compact.*(testing|last resort|low memory)/);
});
