import assert from 'node:assert/strict';
import { cpSync, existsSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { backoffMs } from '../../src/probe/backoff.ts';
import { eventually, GiB, ROOT, tempFolder } from '../support/common.js';
import { HANG, healthy, PEAK, startNode } from './node.js';
import { unkillable } from './unkillable.js';

const STUCK = 'gpumem_probes_stuck';

/** Returns the pid of a probe that has given enough samples to be replaced with no back-off. */
async function steadyProbe(node) {
  for (let sample = 0; sample < 3; sample++) await node.untilFresh(0);
  return node.probes().at(-1);
}

test('the back-off doubles from 1 s and never passes 30 s', () => {
  assert.deepEqual([1, 2, 3, 5, 6, 5000].map(backoffMs), [1000, 2000, 4000, 16_000, 30_000, 30_000]);
});

describe('faults of the probe', { concurrency: 3 }, () => {
  for (const [signal, cause] of [
    ['SIGKILL', /ended from outside \(SIGKILL\).*memory limit/],
    ['SIGSTOP', /suspended/],
  ]) {
    test(`a probe that gets ${signal} inside a call is replaced, and no GPU is blamed`, async (t) => {
      const gpus = [{ used: GiB, faults: [{ call: 'GetUtilizationRates', delayMs: 300 }] }, {}];
      const node = await startNode(t, { gpus }, { 'probe.timeout': '2s' });
      const probe = await steadyProbe(node);
      process.kill(probe, signal);
      await node.until(() => assert.ok(!node.probes().includes(probe)));
      assert.equal((await node.untilFresh(0, 1)).value(PEAK, { gpu: '0' }), GiB);
      await node.complained(cause);
      assert.deepEqual(node.everDown(), []);
    });
  }

  test('a probe that is told to stop shuts the driver down, and made only reading calls', async (t) => {
    const { daemon, nvml } = await startNode(t, { logCalls: true });
    assert.equal(await daemon.stop(), 0);
    const names = nvml.calls().map(({ name }) => name);
    assert.equal(names.at(-1), 'nvmlShutdown');
    const reading = /^nvml(Init|Shutdown|EventSet|DeviceRegisterEvents|DeviceIs|(Device|System)Get)/;
    assert.deepEqual(
      names.filter((name) => !reading.test(name)),
      [],
    );
  });

  test('kill -9 of the daemon leaves neither a hung trial nor a suspended probe', async (t) => {
    const node = await startNode(t, { gpus: healthy(2) }, { 'probe.timeout': '5m' });
    node.nvml.update(({ gpus }) => (gpus[1].lost = true));
    await node.untilUp([1, 0]);
    node.nvml.set({ gpus: [{}, { faults: HANG }] });
    await node.until(() => assert.equal(node.nvml.holders().length, 2));
    process.kill(node.probes()[0], 'SIGSTOP');
    await node.daemon.stop('SIGKILL');
    await eventually(() => assert.deepEqual(node.nvml.holders(), []));
  });

  test('a probe that cannot be killed is abandoned, the rest is read, and the daemon can stop', async (t) => {
    const { env, hold } = unkillable(t);
    const node = await startNode(t, { gpus: healthy(2) }, {}, { env });
    const probe = await steadyProbe(node);
    await hold(probe);
    // The tracer keeps the next signal, and the probe with it.
    node.nvml.update(({ gpus }) => (gpus[1].faults = HANG));
    await node.untilValue(STUCK, 1);
    await node.untilFresh(0);
    node.nvml.set({ gpus: healthy(2) });
    await node.untilFresh(0, 1);
    await node.complained(/GPU 1.* is down/, RegExp(`probe ${probe} is stuck`));
    assert.equal(await node.daemon.stop(), 0);
    assert.ok(existsSync(`/proc/${probe}`));
  });

  test('probes that cannot be killed are capped, and reading resumes when one ends', async (t) => {
    const { env, hold } = unkillable(t);
    const node = await startNode(t, { gpus: healthy(1) }, { 'probe.timeout': '500ms' }, { env });
    const releases = [];
    for (let count = 1; count <= 5; count++) {
      const probe = await steadyProbe(node);
      releases.push(await hold(probe));
      process.kill(probe, 'SIGKILL');
      await node.until(({ value }) =>
        assert.ok(count === 5 ? value(STUCK) === 5 : node.probes().at(-1) !== probe),
      );
    }
    await node.untilUp([0]);
    await node.until(() => assert.equal(node.daemon.logs(/no more are started/).length, 1));
    assert.equal(node.probes().length, 5);
    await releases[0]();
    const { value } = await node.untilFresh(0);
    assert.deepEqual([value(STUCK), value(PEAK)], [4, GiB]);
  });

  test('a probe that sends rubbish does not take the daemon along', async (t) => {
    const copy = tempFolder(t);
    for (const name of ['dist', 'package.json'])
      cpSync(join(ROOT, name), join(copy, name), { recursive: true });
    for (const name of ['build', 'node_modules']) symlinkSync(join(ROOT, name), join(copy, name));
    const probe = join(copy, 'dist', 'probe.cjs');
    renameSync(probe, `${probe}.kept`);
    writeFileSync(probe, String.raw`require('node:fs').writeSync(3, '{"sam\0\nnull\n');`);
    const node = await startNode(t, {}, {}, { bin: join(copy, 'dist', 'gpumem.js') });
    await node.untilValue('gpumem_backend_up', 0);
    renameSync(`${probe}.kept`, probe);
    await node.untilFresh(0);
    await node.complained(/unreadable/);
  });
});
