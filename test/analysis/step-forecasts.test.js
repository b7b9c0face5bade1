// Forecasts, pressure and restarts for processes whose client counts steps.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { restoreAnalysis, saveAnalysis } from '../../src/analysis/saving.ts';
import { holder, simulate } from '../support/analysis.js';
import { GiB, MiB } from '../support/common.js';
import { CONTEXT, floor, job, near, times, verdicts } from './stepping-job.js';

test('the forecast is for whichever runs out first', () => {
  const cases = [
    [{ limitSource: 'pool', limitBytes: 8 * GiB, reservedBytes: 8 * GiB }, 8 * GiB],
    [{ limitSource: 'fraction', limitBytes: 8 * GiB }, 8 * GiB],
    [{ limitSource: 'hami', limitBytes: 8 * GiB }, 8 * GiB - CONTEXT],
  ];
  for (const [limit, roomBytes] of cases) {
    const node = simulate().run(
      0,
      600,
      1,
      job((s) => ({ allocatedBytes: GiB + 5 * MiB * s, ...limit })),
    );
    near(node.state().workloads[0].timeToOomSeconds, (roomBytes - GiB) / (5 * MiB) - 600, 0.03);
    assert.match(
      node.fired('oom_forecast')[0].message,
      /^A limit of 8.0 GiB on GPU 0 runs out in about 1\d min: owner-1/,
    );
  }
});

test('each leaking owner has its own forecast, but none for a neighbour that its limit will stop', () => {
  const both = (second) => {
    const [one, two] = [floor((s) => GiB + 30 * MiB * s), job(second, 2)];
    return simulate().run(0, 700, 1, (s) => [...one(s), ...two(s)]);
  };
  const owners = (node) =>
    node
      .fired('oom_forecast')
      .map(({ owner }) => owner.name)
      .sort();
  assert.deepEqual(owners(both((s) => ({ allocatedBytes: GiB + 30 * MiB * s }))), ['owner-1', 'owner-2']);
  const capped = both((s) => ({ allocatedBytes: GiB + 10 * MiB * s, limitBytes: 9 * GiB }));
  const { usedBytes, workloads } = capped.state();
  near(workloads[0].timeToOomSeconds, (80 * GiB - usedBytes) / (30 * MiB), 0.03);
  near(workloads[1].timeToOomSeconds, 119, 0.03);
});

test('an owner that has left no longer counts against the headroom', () => {
  const node = simulate().run(0, 3630, 5, (s) => [
    holder(1, 40 * GiB + 7 * MiB * s),
    ...(s <= 3600 ? [holder(2, 15 * GiB)] : []),
  ]);
  near(node.state().timeToOomSeconds, (40 * GiB) / (7 * MiB) - 3630);
});

test('retries that keep rising are pressure, and one burst is not', () => {
  const retrying = (retriesAt) =>
    simulate().run(
      0,
      1500,
      1,
      job((s) => ({ allocatedBytes: 50 * GiB, retries: retriesAt(s) })),
    );
  assert.deepEqual(retrying((s) => 100 + Math.min(s, 15)).fired('allocator_pressure'), []);
  const node = retrying((s) => Math.floor(Math.min(s, 600) / 60));
  assert.deepEqual(
    [times(node.fired('allocator_pressure')), times(node.cleared('allocator_pressure'))],
    [[180], [1200]],
  );
  assert.equal(
    node.fired('allocator_pressure')[0].message,
    'owner-1 (program-1, pid 1) on GPU 0 had to empty its cache 3 times in 2 min to find room',
  );
  assert.deepEqual(verdicts(node), { leaks: 0, pages: 0 });
});

test('a leak stays one firing across a restart, also while its client has not connected again', async () => {
  const leaking = job((s) => ({ allocatedBytes: GiB + 40 * MiB * s, reservedBytes: 60 * GiB }));
  const before = simulate().run(0, 100, 1, leaking);
  const after = simulate();
  await restoreAnalysis(after.analysis, JSON.parse(JSON.stringify([...saveAnalysis(before.analysis)])));
  after.run(110, 200, 1, (s) => leaking(s).map((one) => (s < 115 ? { ...one, client: undefined } : one)));
  assert.deepEqual(
    [before.fired('leak').length, after.fired('leak').length, after.cleared('leak').length],
    [1, 0, 0],
  );
  near(after.active()[0].evidence.grewBytes, 200 * 40 * MiB);
});
