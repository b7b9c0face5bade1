// With a long interval, nearly every call is one of the addon's own reads for peaks.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { eventually, GiB } from '../support/common.js';
import { HANG, healthy, PEAK, startNode } from './node.js';

const SETTINGS = { interval: '2s', 'peak.interval': '20ms' };

describe('between two samples', { concurrency: true }, () => {
  const faults = {
    hangs: { faults: HANG },
    crashes: { faults: [{ crash: true }] },
    'is lost': { lost: true },
  };
  for (const [name, fault] of Object.entries(faults)) {
    test(`a GPU that ${name} takes no other down`, async (t) => {
      const node = await startNode(t, { gpus: healthy(3) }, SETTINGS);
      node.nvml.update(({ gpus }) => Object.assign(gpus[1], fault));
      await node.untilUp([1, 0, 1]);
      await node.untilFresh(0, 2);
      assert.deepEqual(node.everDown(), ['1']);
    });
  }

  test('each GPU gets its own peak', async (t) => {
    const node = await startNode(
      t,
      { gpus: healthy(3), logCalls: true },
      { ...SETTINGS, 'peak.interval': '250ms' },
    );
    const reads = () => node.nvml.calls().filter(({ name }) => name.includes('GetMemoryInfo')).length;
    node.nvml.update(({ gpus }) => (gpus[1].used = 9 * GiB));
    const before = reads();
    await eventually(() => assert.ok(reads() > before + 3));
    const { all } = await node.untilFresh(0, 1, 2);
    assert.deepEqual(
      all(PEAK).map(({ value }) => value / GiB),
      [1, 9, 1],
    );
  });

  test('slow reads are held to their budget', async (t) => {
    const scenario = { faults: [{ call: 'MemoryInfo', delayMs: 15 }], logCalls: true };
    const node = await startNode(t, scenario, SETTINGS);
    await node.untilFresh(0);
    await node.untilFresh(0);
    const count = (part) => node.nvml.calls().filter(({ name }) => name.includes(part)).length;
    // Unchecked, there would be a hundred for each sample.
    assert.ok(count('MemoryInfo') < 10 * count('PowerUsage'));
  });
});
