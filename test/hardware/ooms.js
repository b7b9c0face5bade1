// Follows real PyTorch programs to their OOMs, and checks what the daemon said of each.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, ROOT, tempFolder } from '../support/common.js';
import { runGpumem, startDaemon } from '../support/daemon.js';
import { PYTHON, startPython } from '../support/python.js';
import { socketPath } from '../support/socket-client.js';

const PROGRAM = join(ROOT, 'test', 'hardware', 'ooms.py');
const LEAKING_LINE =
  1 +
  readFileSync(PROGRAM, 'utf8')
    .split('\n')
    .findIndex((line) => line.endsWith('# leaks'));
const CAUSES = ['limit', 'fragmentation', 'too_large', 'neighbour', 'leak'];

const hasTorchOnGpu = () =>
  PYTHON && spawnSync(PYTHON, ['-c', 'import torch; assert torch.cuda.is_available()']).status === 0;

/** How long before the OOM each warning of a leak came. */
function warningsOf(events, oom) {
  const located = events.find(({ message }) => message.includes(`leak.py:${LEAKING_LINE}`));
  assert.match(`${oom.message} ${oom.cure}`, new RegExp(`leak.py:${LEAKING_LINE}\\b.*predictions`));
  const fired = (name) => events.find(({ event, alert }) => event === 'alert_fired' && alert === name);
  const warnings = { line: located, leak: fired('leak'), oom_forecast: fired('oom_forecast') };
  return Object.entries(warnings).map(([name, warning]) => {
    assert.ok(warning?.time < oom.time, `no ${name} before the OOM`);
    return `${name} ${Math.round(oom.time - warning.time)} s before`;
  });
}

/** The daemon has its default settings. `check` is that of run.js. */
export async function checkOoms(context, backend, check) {
  if (!hasTorchOnGpu()) return console.log('  skip: no PyTorch with a GPU');
  const [folder, socket] = [tempFolder(context), socketPath(context)];
  const daemon = await startDaemon(context, { backend, interval: undefined, 'client.socket': socket });
  // A name of its own makes each an owner of its own.
  const start = (name) => {
    copyFileSync(PROGRAM, join(folder, `${name}.py`));
    return startPython(context, ['-m', 'gpumem', join(folder, `${name}.py`), name], socket);
  };

  async function follow(cause) {
    const began = Date.now() / 1000;
    const program = start(cause);
    await program.exited;
    assert.match(program.stderr, /OutOfMemoryError/);
    const { events, oom } = await eventually(async () => {
      const events = (await daemon.json('/api/v1/events')).events.filter(({ time }) => time >= began);
      const oom = events.find(({ event, certainty }) => event === 'oom' && certainty === 'confirmed');
      assert.ok(oom, 'no confirmed OOM');
      return { events, oom };
    }, 15);
    assert.equal(oom.cause, cause, oom.message);
    if (cause === 'leak') return [oom.message, ...warningsOf(events, oom)].join('\n         ');
    if (cause === 'neighbour') assert.match(oom.culprit, /hold/);
    else assert.equal(JSON.parse(explain(program.stderr)).ooms[0].cause, cause, 'from the message alone');
    return oom.message;
  }

  for (const cause of CAUSES) {
    const holder = cause === 'neighbour' ? start('hold') : undefined;
    if (holder) await eventually(() => assert.match(holder.stdout, /held/));
    await check(cause, () => follow(cause));
    await holder?.stop();
  }
  await daemon.stop();
}

const explain = (input) => runGpumem(['explain', '-', '--format', 'json'], { input }).stdout;
