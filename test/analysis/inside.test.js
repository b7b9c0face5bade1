import assert from 'node:assert/strict';
import { test } from 'node:test';
import { randomNumbers } from '../bench/leaks/exam.js';
import { holder, pooled, simulate } from '../support/analysis.js';
import { GiB, MiB } from '../support/common.js';

const HOUR = 3600;
const RATE = (100 * MiB) / 60;

function reporting(pid, allocatedBytes, more) {
  const client = pooled(allocatedBytes, more);
  return { ...holder(pid), client };
}

/** One process whose pool is flat to the driver. */
const pool = (allocated, more) => (seconds) => ({
  processes: [holder(1, 61 * GiB)],
  clients: [reporting(1, allocated(seconds), more)],
});

test('healthy jobs in a flat pool raise nothing', () => {
  const random = randomNumbers(3);
  const training = () => 10 * GiB + random() * 30 * GiB;
  const shapes = {
    training,
    'a fixed cache, with requests': () => 50 * GiB + (random() < 0.2 ? random() * GiB : 0),
    'training and evaluation in turn': (s) => (s % 1800 < 1500 ? training() : 10 * GiB + random() * GiB),
    'outputs kept until each epoch ends': (s) => training() + (s % 600) * MiB,
    'a model loaded slowly into the pool': (s) => Math.min(s / 480, 1) * 40 * GiB,
    'optimizer state that comes late': (s) => training() + (s > HOUR ? 8 * GiB : 0),
    'a cache that fills ever more slowly': (s) => 20 * GiB + 10 * GiB * (1 - Math.exp(-s / 600)),
    'steps that fall to nothing': (s) => (s % 45) * GiB,
  };
  for (const [name, shape] of Object.entries(shapes)) {
    const node = simulate().run(0, 6 * HOUR, 2, pool(shape));
    assert.deepEqual(
      [...node.fired('leak'), ...node.fired('oom_forecast')].map(({ message }) => message),
      [],
      name,
    );
  }
});

test('a leak under the swings of a flat pool is called once, with its scope, and clears with its process', () => {
  const random = randomNumbers(4);
  const scope = (name, calls) => ({ name, calls, retainedBytes: GiB, leaking: true });
  const scopes = [scope('epoch', 5), scope('log_loss', 5000)];
  const leaking = pool((s) => 10 * GiB + RATE * s + (random() < 0.3 ? 0 : random() * 20 * GiB), { scopes });
  const node = simulate().run(0, HOUR, 2, leaking);
  const [{ message, evidence }, ...more] = node.fired('leak');
  assert.deepEqual(more, []);
  assert.match(
    message,
    /^owner-1 \(program-1, pid 1\) .* inside its allocator; scope "log_loss" keeps memory/,
  );
  assert.equal(evidence.scope, 'log_loss');
  const { processes, growthBytesPerSecond, timeToOomSeconds } = node.state();
  assert.ok(Math.abs(processes[0].client.growthBytesPerSecond / RATE - 1) < 0.1);
  assert.equal(growthBytesPerSecond, 0);
  // The top of its swings has the card, less what it holds outside its allocator.
  const truth = (79 * GiB - 30 * GiB) / RATE - HOUR;
  assert.ok(Math.abs(timeToOomSeconds / truth - 1) < 0.1, `${timeToOomSeconds} for ${truth}`);
  node.observe(HOUR + 2, []);
  assert.match(node.cleared('leak')[0].message, /leaked until it left the device/);
});

test('a leak that outgrows its pool stays one firing', () => {
  const node = simulate().run(0, 3 * HOUR, 5, (seconds) => {
    const allocated = 10 * GiB + RATE * seconds;
    const reservedBytes = Math.max(16 * GiB, allocated);
    return {
      processes: [holder(1, reservedBytes + GiB)],
      clients: [reporting(1, allocated, { reservedBytes })],
    };
  });
  assert.deepEqual([node.fired('leak').length, node.cleared('leak').length], [1, 0]);
  assert.ok(node.state().growthBytesPerSecond > 0);
});

test('a claim that the driver does not bear out makes no forecast, and takes no blame for one', () => {
  const claim = (seconds) => reporting(2, 10 * GiB + 5 * RATE * seconds);
  const alone = simulate().run(0, HOUR, 5, (seconds) => ({ processes: [], clients: [claim(seconds)] }));
  assert.deepEqual([alone.fired('leak').length, alone.state().timeToOomSeconds], [1, undefined]);
  const beside = simulate({ oomHorizonSeconds: 24 * HOUR }).run(0, HOUR, 5, (seconds) => ({
    processes: [holder(1, 61 * GiB)],
    clients: [reporting(1, 10 * GiB + RATE * seconds), claim(seconds)],
  }));
  assert.deepEqual(
    beside.fired('oom_forecast').map(({ owner }) => owner.name),
    ['owner-1'],
  );
});
