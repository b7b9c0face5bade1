// Verdicts on processes whose client counts steps.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { randomNumbers } from '../bench/leaks/exam.js';
import { simulate } from '../support/analysis.js';
import { GiB, MiB } from '../support/common.js';
import { CONTEXT, floor, job, near, times, verdicts } from './stepping-job.js';

test('a fast leak is called within a minute of its start, and pages once it has a quarter of its room', () => {
  for (const onset of [0, 200, 3000]) {
    const node = simulate().run(
      0,
      onset + 200,
      1,
      floor((s) => 4 * GiB + 200 * MiB * Math.max(0, s - onset)),
    );
    const [[leakAt], [pageAt]] = [times(node.fired('leak')), times(node.fired('oom_forecast'))];
    assert.ok(leakAt > onset && leakAt <= onset + 60, `called at ${leakAt}`);
    near(pageAt - onset, (75 * GiB) / 4 / (200 * MiB));
    assert.deepEqual(verdicts(node), { leaks: 1, pages: 1 });
    near(node.active()[0].evidence.bytesPerStep, 100 * MiB);
    near(node.state().timeToOomSeconds, (75 * GiB) / (200 * MiB) - 200);
    near(node.state().growthBytesPerSecond, 200 * MiB);
  }
});

const SITE = { file: 'train.py', line: 22, function: 'step', holder: 'kept', cure: 'clear it', share: 1 };
const leaks = [{ ...SITE, bytesPerStep: 100 * MiB, bytesPerSecond: 200 * MiB }];

test("the client's line joins the verdict when it is found, and makes none", () => {
  const level = simulate().run(
    0,
    3600,
    1,
    job(() => ({ allocatedBytes: GiB, judged: true, leaks })),
  );
  assert.deepEqual(verdicts(level), { leaks: 0, pages: 0 });

  const foundAt = (at, found = leaks) =>
    simulate().run(
      0,
      200,
      1,
      job((s) => ({ allocatedBytes: 4 * GiB + 200 * MiB * s, leaks: s < at ? [] : found })),
    );
  const located = ({ events }) => events.filter(({ event }) => event === 'leak_located');
  const [early, late] = [foundAt(0), foundAt(80)];
  assert.deepEqual([times(located(early)), times(located(late))], [[], [80]]);
  for (const { message, cure } of [...early.fired('leak'), ...located(late), ...late.active()]) {
    assert.match(
      message,
      /; train\.py:22 in step allocates 100 MiB a step \(100% of the growth\), held by kept$/,
    );
    assert.equal(cure, 'For what "kept" holds: clear it.');
  }
  assert.match(late.fired('oom_forecast')[0].message, /^GPU 0 runs out in about 5 min \(5\d0 steps\): /);
  const trickle = foundAt(0, [{ ...SITE, bytesPerStep: 2048, bytesPerSecond: 4096 }]);
  assert.doesNotMatch(JSON.stringify([trickle.events, trickle.active()]), /train\.py/);
});

test('with slow steps it is called within 50 of them', () => {
  const steps = (seconds) => Math.floor(seconds / 10);
  const node = simulate().run(
    0,
    600,
    1,
    job((s) => ({ allocatedBytes: GiB + 400 * MiB * steps(s), steps: steps(s) })),
  );
  assert.deepEqual(verdicts(node), { leaks: 1, pages: 1 });
  assert.ok(times(node.fired('leak'))[0] <= 500);
});

test('slow steps that fill the device before the 40th page in time, but a few steps of start-up do not', () => {
  const stepping = (bytesAt) => {
    const shape = (steps) => ({ allocatedBytes: bytesAt(steps), steps });
    return simulate().run(
      0,
      180,
      1,
      job((s) => shape(Math.floor(s / 10))),
    );
  };
  assert.deepEqual(verdicts(stepping((steps) => GiB + 4 * GiB * steps)), { leaks: 1, pages: 1 });
  assert.deepEqual(verdicts(stepping((steps) => GiB + 15 * GiB * Math.min(steps, 4))), {
    leaks: 0,
    pages: 0,
  });
  assert.deepEqual(verdicts(stepping((steps) => GiB + GiB * Math.min(steps, 10))), { leaks: 0, pages: 0 });
});

test('a leak in lumps outlives a long gap between two', () => {
  const lumps = (s) => Math.floor((Math.min(s, 150) + Math.max(0, s - 200)) / 15);
  const node = simulate().run(
    0,
    400,
    1,
    floor((s) => GiB + GiB * lumps(s)),
  );
  assert.deepEqual([node.fired('leak').length, node.cleared('leak').length], [1, 0]);
});

test('a batch that grows may lift the floor, but a cache that swells around a leak does not excuse it', () => {
  const growing = (stepBytes) =>
    simulate().run(
      0,
      300,
      1,
      job((s) => ({
        floorBytes: GiB + 30 * MiB * s,
        allocatedBytes: GiB + 30 * MiB * s + stepBytes(s),
        reservedBytes: 3 * GiB + 200 * MiB * s,
      })),
    );
  assert.deepEqual(verdicts(growing((s) => 170 * MiB * s)), { leaks: 0, pages: 0 });
  assert.ok(times(growing(() => GiB).fired('leak'))[0] <= 60);
});

test('a leak that would not fill the device within the horizon waits for the slow detector', () => {
  const node = simulate().run(
    0,
    3600,
    1,
    floor((s) => 4 * GiB + MiB * s),
  );
  assert.deepEqual(verdicts(node), { leaks: 1, pages: 0 });
  assert.ok(times(node.fired('leak'))[0] > 600);
});

test('healthy jobs raise nothing', () => {
  const random = randomNumbers(7);
  const loading = (s, from, seconds) => Math.max(0, Math.min(1, (s - from) / seconds));
  const shapes = {
    'always caught in the middle of a step': () => ({ allocatedBytes: 10 * GiB + random() * 40 * GiB }),
    'a batch that grows': (s) => ({ floorBytes: 4 * GiB, allocatedBytes: 4 * GiB + random() * 20 * MiB * s }),
    'a cache that grows over a level floor': (s) => ({
      allocatedBytes: 4 * GiB,
      reservedBytes: 5 * GiB + 20 * MiB * s,
    }),
    'a model that loads for 20 minutes': (s) => ({
      allocatedBytes: 60 * GiB * loading(s, 0, 1200),
      steps: 2 * Math.max(0, s - 1200),
    }),
    'a second model that loads between steps': (s) => ({
      allocatedBytes: 10 * GiB + 60 * GiB * loading(s, 1800, 480),
      steps: 2 * (Math.min(s, 1800) + Math.max(0, s - 2280)),
    }),
    'optimizer state that comes late': (s) => ({ allocatedBytes: (s < 100 ? 10 : 40) * GiB }),
  };
  for (const [name, shape] of Object.entries(shapes))
    assert.deepEqual(verdicts(simulate().run(0, 3400, 1, job(shape))), { leaks: 0, pages: 0 }, name);
});

test("an epoch's outputs are called once and never page, nor does a buffer that fills", () => {
  const epochs = simulate().run(
    0,
    3000,
    1,
    floor((s) => 4 * GiB + 40 * MiB * (s % 300)),
  );
  assert.deepEqual(verdicts(epochs), { leaks: 1, pages: 0 });
  assert.deepEqual(times(epochs.cleared('leak')), [300]);
  const buffer = simulate().run(
    0,
    2000,
    1,
    floor((s) => 4 * GiB + 40 * MiB * Math.min(s, 400)),
  );
  assert.deepEqual(verdicts(buffer), { leaks: 1, pages: 0 });
  assert.ok(times(buffer.cleared('leak'))[0] < 470);
});

test('an epoch that was freed before it could be called excuses the next', () => {
  const outputs = (s) => (s < 40 ? s : (s - 40) % 48);
  const node = simulate().run(
    0,
    200,
    1,
    floor((s) => 4 * GiB + GiB * outputs(s)),
  );
  assert.deepEqual(verdicts(node), { leaks: 0, pages: 0 });
});

test("a leak under an epoch's outputs is called from the second trough, pages, and clears when it stops", () => {
  const node = simulate().run(
    0,
    1100,
    1,
    floor((s) => 4 * GiB + 80 * MiB * (s % 100) + 40 * MiB * Math.min(s, 900)),
  );
  assert.deepEqual(times(node.fired('leak')), [45, 200]);
  assert.deepEqual(times(node.cleared('leak')), [100, 1000]);
  near(node.fired('leak')[1].evidence.growthBytesPerSecond, 40 * MiB);
  assert.equal(node.fired('oom_forecast').length, 1);
});

test('growth that lasts far longer than what was freed is called again', () => {
  const node = simulate().run(
    0,
    400,
    1,
    floor((s) => 4 * GiB + (s < 60 ? 300 * MiB * s : 25 * MiB * (s - 60))),
  );
  assert.equal(node.fired('leak').length, 2);
  near(times(node.fired('leak'))[1], 60 + 2 * 60);
});

test('growth far beyond what was freed is called again', () => {
  const node = simulate().run(
    0,
    1000,
    1,
    floor((s) => 4 * GiB + 40 * MiB * (s < 300 ? s % 100 : s - 300)),
  );
  assert.deepEqual(verdicts(node), { leaks: 2, pages: 1 });
});

test("a level allocator under a driver's figure that climbs is a leak outside it, fast or slow", () => {
  for (const [rate, within] of [
    [50 * MiB, 60],
    [MiB, 1800],
  ]) {
    const node = simulate().run(
      0,
      within,
      1,
      job((s) => ({ allocatedBytes: 4 * GiB, outsideBytes: CONTEXT + rate * s })),
    );
    assert.match(
      node.fired('leak')[0].message,
      /^owner-1 \(program-1, pid 1\) on GPU 0 grew .* outside the allocator$/,
    );
    near(node.state().growthBytesPerSecond, rate);
  }
});
