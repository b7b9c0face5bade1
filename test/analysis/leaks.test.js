// The shapes that must and must not be called a leak, however they are sampled.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { randomNumbers } from '../bench/leaks/exam.js';
import { holder, simulate, START } from '../support/analysis.js';
import { GiB, MiB } from '../support/common.js';

const MINUTE = 60;
const HOUR = 3600;
const ramp = (time, from, seconds) => Math.min(1, Math.max(0, (time - from) / seconds));
const after = (time, onset) => Math.max(0, time - onset);
const tooth = (time, period) => (time % period) / period;
const stepsBy = (time, times) => times.filter((one) => one <= time).length;
const series = (count, timeOf) => Array.from({ length: count }, (_, index) => timeOf(index + 1));
const noise = series(5003, randomNumbers('jitter'));
const jitter = (time) => noise[Math.floor(time) % noise.length];
const alone = (bytesAt) => (time) => [holder(1, bytesAt(time))];

/** Each says how a moment is observed: not at all, or at what time. */
const CLOCKS = {
  'a sound clock': (time) => ({ time: START + time }),
  gaps: (time) => (time % 3000 > 2760 ? undefined : { time: START + time }),
  'clock jumps': (time) => ({
    time: START + time + [0, 7200, -900][Math.floor(time / 1111) % 3],
    monotonic: time,
  }),
};

function everyWay(name, seconds, shape, check, steps = [1, 60, 300]) {
  test(name, () => {
    for (const step of steps) {
      for (const [clock, when] of Object.entries(CLOCKS)) {
        const node = simulate();
        const moments = new Map();
        for (let time = 0; time <= seconds; time += step) {
          if (when(time)) node.observe(time, shape(time), when(time));
          if (node.events.length > moments.size)
            for (const event of node.events.slice(moments.size)) moments.set(event, time);
        }
        const times = (events) => events.map((event) => moments.get(event));
        try {
          check({
            ...node,
            step,
            firedAt: (alert) => times(node.fired(alert)),
            clearedAt: (alert) => times(node.cleared(alert)),
          });
        } catch (error) {
          throw new Error(`every ${step} s with ${clock}: ${error.message}`, { cause: error });
        }
      }
    }
  });
}

const [DOUBLING, SQUARES] = [series(12, (n) => 40 * 1.6 ** n), series(14, (n) => 50 * n * n)];
const SILENT = {
  'a model that loads for 10 minutes': alone((time) => GiB + 70 * GiB * ramp(time, 0, 600)),
  'a load on a device that was idle': (time) => 60 * GiB * ramp(time, HOUR, 600),
  'a server that preallocates 95%': alone((time) => 76 * GiB * ramp(time, 0, 70)),
  'equal steps that get rarer': alone((time) => 4 * GiB + GiB * stepsBy(time, DOUBLING)),
  'equal steps that get rarer slowly': alone((time) => 4 * GiB + GiB * stepsBy(time, SQUARES)),
  'a smooth warm-up that flattens': alone((time) => 40 * GiB - 30 * GiB * Math.exp(-time / 1500)),
  'a logarithmic warm-up': alone((time) => 4 * GiB + 4 * GiB * Math.log(1 + time / 60)),
  'one large step': alone((time) => (time < HOUR ? 10 : 70) * GiB),
  'host memory that jitters': (time) => 9 * GiB + 12 * MiB * jitter(time),
  'a second model, loaded by a new owner': (time) => [
    holder(1, 20 * GiB),
    ...(time < HOUR ? [] : [holder(2, GiB / 2 + 50 * GiB * ramp(time, HOUR, 600))]),
  ],
  'a second model, loaded by a new process of the same owner': (time) => [
    holder(1, 20 * GiB, 'server'),
    ...(time < HOUR ? [] : [holder(2, GiB / 2 + 50 * GiB * ramp(time, HOUR, 600), 'server')]),
  ],
  'a second model that fails to load': (time) => [
    holder(1, 20 * GiB),
    ...(time < HOUR || time > HOUR + 500 ? [] : [holder(2, GiB / 2 + 50 * GiB * ramp(time, HOUR, 600))]),
  ],
};
for (const period of [19, 47, 300, 420, 600, 1200])
  SILENT[`a sawtooth of ${period} s with equal peaks`] = alone(
    (time) => 30 * GiB + 20 * GiB * tooth(time, period),
  );

for (const [name, shape] of Object.entries(SILENT)) {
  everyWay(`silent on ${name}`, 3 * HOUR, shape, ({ firedAt, state }) => {
    assert.deepEqual([...firedAt('leak'), ...firedAt('oom_forecast')], []);
    assert.equal(state().timeToOomSeconds, undefined);
  });
}

const culprits = (node) => node.fired('leak').map(({ owner, evidence }) => [owner?.name, evidence.pid]);
const between = (value, least, most) =>
  assert.ok(value >= least && value <= most, `${value} is not in ${least} to ${most}`);
const near = (value, truth) => between(value / truth, 0.8, 1.2);
const beside = (bytesAt) => (time) => [holder(1, bytesAt(time)), holder(2, 10 * GiB)];

for (const period of [47, 300, 600]) {
  const shape = beside((time) => 8 * GiB + 6 * GiB * tooth(time, period) + 2 * MiB * after(time, HOUR));
  everyWay(`a leak under a sawtooth of ${period} s fires once`, 5 * HOUR, shape, (node) => {
    assert.deepEqual(culprits(node), [['owner-1', 1]]);
    between(node.firedAt('leak')[0], HOUR, (node.step === 300 ? 3.5 : 2) * HOUR);
    assert.deepEqual(node.clearedAt('leak'), []);
    // Samples 5 minutes apart never see these peaks.
    if (node.step === 300) return near(node.state().growthBytesPerSecond, 2 * MiB);
    near(node.state().timeToOomSeconds, (56 * GiB - 2 * MiB * 4 * HOUR) / (2 * MiB));
  });
}

const underTallTeeth = beside(
  (time) => 8 * GiB + 12 * GiB * tooth(time, 180) + (MiB / 3) * after(time, HOUR),
);
everyWay(
  'a leak far smaller than the teeth above it fires once',
  4 * HOUR,
  underTallTeeth,
  (node) => {
    assert.deepEqual(culprits(node), [['owner-1', 1]]);
    assert.deepEqual(node.clearedAt('leak'), []);
    between(node.state().growthBytesPerSecond, MiB / 4, MiB / 2);
  },
  [1, 60],
);

for (const onset of [600, 690, 1830]) {
  const shape = beside((time) => 10 * GiB + 60 * GiB * ramp(time, onset, 600));
  const check = (node) => {
    assert.deepEqual(
      node.fired('leak').map(({ owner }) => owner.name),
      ['owner-1'],
    );
    assert.deepEqual(node.firedAt('oom_forecast'), node.firedAt('leak'));
    const [firedAt] = node.firedAt('leak');
    between(firedAt, onset, onset + 7 * MINUTE);
    near(node.fired('oom_forecast')[0].evidence.timeToOomSeconds, onset + 600 - firedAt);
  };
  everyWay(
    `a leak from ${onset} s that fills the card in 10 minutes leaves 3 to spare`,
    onset + 600,
    shape,
    check,
    [1, 60],
  );
}

test('with samples 5 minutes apart, a leak that fills the card in 25 is still called in time', () => {
  const node = simulate().run(
    0,
    HOUR + 20 * MINUTE,
    300,
    (time) => 10 * GiB + 70 * GiB * ramp(time, HOUR, 25 * MINUTE),
  );
  assert.deepEqual([node.fired('leak').length, node.fired('oom_forecast').length], [1, 1]);
});

for (const loadSeconds of [1, 240]) {
  const pool = (time) =>
    series(1 + Math.floor(time / 600), (n) =>
      holder(n, 2 * GiB + GiB * 2 * ramp(time, 600 * (n - 1), loadSeconds), 'pool'),
    );
  everyWay(
    `workers that load for ${loadSeconds} s and pile up are one leak of their owner`,
    3 * HOUR,
    pool,
    (node) => {
      assert.deepEqual(culprits(node), [['pool', undefined]]);
      assert.deepEqual(node.clearedAt('leak'), []);
      near(node.state().growthBytesPerSecond, (4 * GiB) / 600);
    },
  );
}

const twoLeaks = (time) =>
  [1, 2].map((pid) => holder(pid, 10 * GiB + ((2 + pid) * MiB * after(time, HOUR)) / 90));
everyWay('two slow leaks are two alerts and one forecast from both', 4 * HOUR, twoLeaks, (node) => {
  assert.deepEqual(
    node
      .fired('leak')
      .map(({ owner }) => owner?.name)
      .sort(),
    ['owner-1', 'owner-2'],
  );
  assert.deepEqual(node.clearedAt('leak'), []);
  near(node.state().timeToOomSeconds, (60 * GiB) / ((7 * MiB) / 90));
});

const ownerless = (time) => ({
  processes: [holder(1, 10 * GiB)],
  usedBytes: 10 * GiB + MiB * after(time, HOUR),
});
everyWay('growth that no process holds is a leak of the device', 2 * HOUR, ownerless, (node) => {
  assert.deepEqual(culprits(node), [[undefined, undefined]]);
});

const host = (time) => 9 * GiB + 12 * MiB * jitter(time) + (MiB / 10) * Math.min(after(time, HOUR), 2 * HOUR);
everyWay('a leak in host memory that jitters fires once and clears', 4 * HOUR, host, (node) => {
  assert.equal(node.fired('leak').length, 1);
  between(node.clearedAt('leak')[0], 3 * HOUR, 3 * HOUR + 10 * MINUTE + 12 * node.step);
});

const leaked = (time) => 10 * MiB * after(time, HOUR / 2);
const ENDINGS = {
  stops: [beside((time) => 10 * GiB + leaked(Math.min(time, 2 * HOUR))), 6],
  'is freed': [beside((time) => 30 * GiB + (time < 2 * HOUR ? leaked(time) * 0.7 : 0)), 3],
  exits: [(time) => beside(() => 10 * GiB + leaked(time))(time).slice(time < 2 * HOUR ? 0 : 1), 0],
};
for (const [ending, [shape, buckets]] of Object.entries(ENDINGS)) {
  everyWay(`a leak that ${ending} clears with its forecast`, 3 * HOUR, shape, (node) => {
    for (const alert of ['leak', 'oom_forecast']) {
      assert.equal(node.fired(alert).length, 1);
      between(node.clearedAt(alert)[0], 2 * HOUR, 2 * HOUR + buckets * Math.max(MINUTE, node.step));
    }
    assert.deepEqual([node.state().growthBytesPerSecond, node.state().timeToOomSeconds], [0, undefined]);
  });
}

const toothed = beside((time) => 8 * GiB + 6 * GiB * tooth(time, 300) + 4 * MiB * Math.min(time, 2 * HOUR));
everyWay('a leak under a sawtooth clears when the peaks are equal again', 4 * HOUR, toothed, (node) => {
  assert.equal(node.fired('leak').length, 1);
  between(node.clearedAt('leak')[0], 2 * HOUR, 3 * HOUR);
});

const stepped = beside((time) => 10 * GiB + (time > 2 * HOUR ? 20 * GiB : 0) + MiB * after(time, HOUR));
everyWay('an unrelated step spoils neither the rate nor the evidence', 2.5 * HOUR, stepped, (node) => {
  near(node.state().growthBytesPerSecond, MiB);
  const [{ message, evidence, time }, ...more] = node.fired('leak');
  assert.deepEqual(more, []);
  assert.match(message, /^owner-1 \(program-1, pid 1\) on GPU 0 grew .+ in .+ \(.+\)$/);
  near(evidence.grewBytes, MiB * (time - evidence.grewSince - Math.min(MINUTE, MINUTE / node.step)));
});

const faster = beside((time) => 10 * GiB + (MiB / 4) * after(time, HOUR) + 50 * MiB * after(time, 2 * HOUR));
everyWay(
  'the forecast follows a leak that speeds up',
  2 * HOUR + 9 * MINUTE,
  faster,
  (node) => {
    assert.deepEqual([node.fired('leak').length, node.fired('oom_forecast').length], [1, 1]);
    near(node.state().growthBytesPerSecond, 50 * MiB);
  },
  [1, 60],
);

test('with a short warm-up a steady leak is called within a minute, and clears as fast', () => {
  for (const warmupSeconds of [0, 5]) {
    const node = simulate({ warmupSeconds });
    node.run(
      0,
      60,
      1,
      alone((time) => 4 * GiB + 30 * MiB * (time + jitter(time))),
    );
    assert.deepEqual(culprits(node), [['owner-1', 1]]);
    node.run(
      61,
      1500,
      1,
      alone((time) => 4 * GiB + 30 * MiB * (time + jitter(time))),
    );
    assert.deepEqual([node.fired('oom_forecast').length, node.cleared('leak').length], [1, 0]);
    node.run(
      1501,
      1530,
      1,
      alone(() => 4 * GiB + 30 * MiB * 1501),
    );
    assert.equal(node.cleared('leak').length, 1);
    assert.equal(
      node
        .run(
          1531,
          3000,
          1,
          alone(() => 4 * GiB + 30 * MiB * 1501),
        )
        .fired('leak').length,
      1,
    );
  }
});
