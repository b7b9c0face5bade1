import assert from 'node:assert/strict';
import { test } from 'node:test';
import { LIMITS } from '../../src/model/client-schema.ts';
import { parseMessage } from '../../src/server/clients/messages.ts';
import { NameLimiter } from '../../src/server/clients/sender.ts';
import { ProtocolError } from '../../src/server/clients/wire.ts';
import { randomNumbers } from '../bench/leaks/exam.js';
import { scope } from '../support/socket-client.js';

const random = randomNumbers(7);
const pick = (items) => items[Math.floor(random() * items.length)];
const some = (most, make) => Array.from({ length: Math.floor(random() * most) }, make);

const NAMES = [
  'a',
  'b',
  '',
  '\ud800',
  '\udfff',
  '"\n',
  '__proto__',
  `${'é'.repeat(127)}😀`,
  'x'.repeat(200),
  'x'.repeat(201),
];
const ODD = [null, -1, 0.5, 1e300, true, '7', [], {}, [[]], [null], ...NAMES];
const name = () => (random() < 0.3 ? pick(NAMES) : String(random()));

const device = () => ({
  ...{ uuid: name(), framework: name(), allocated_bytes: 5, retries: 0, later: { key: 1 } },
  models: some(20, () => ({ name: name(), bytes: 1 })),
  scopes: some(pick([4, 4, 4, 99]), () => scope(name(), { retained_bytes: -5 })),
});

const message = () =>
  pick([
    () => ({ type: 'report', accepts_cleanup: true, devices: some(pick([3, 20]), device) }),
    () => ({ type: 'oom', message: name().repeat(30), scopes: some(20, name) }),
    () => ({ type: 'cleaned', freed_bytes: 1 }),
    () => ({ type: 'cleanup_request', pid: 1, aggressive: true }),
  ])();

/** Replaces one value, at any depth. */
function spoil(value) {
  const key = pick(Object.keys(value));
  if (typeof value[key] === 'object' && random() < 0.8) spoil(value[key]);
  else if (key !== undefined) value[key] = pick(ODD);
  return value;
}

function assertSound(value, key = '') {
  if (/Bytes$|^(bytes|calls|seconds|retries|ooms|pid)$/.test(key) && value !== undefined) {
    assert.ok(typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER, key);
    assert.ok(value >= 0 || key === 'retainedBytes' || key === 'freedBytes', key);
  } else if (typeof value === 'string') {
    assert.ok(
      value.isWellFormed() && value.length <= (key === 'message' ? LIMITS.message : LIMITS.name),
      key,
    );
  } else if (Array.isArray(value)) {
    assert.ok(value.length <= LIMITS[key], key);
    const names = value.flatMap((item) => item.name ?? []);
    assert.equal(new Set(names.filter(Boolean)).size, names.length);
    value.forEach((item) => assertSound(item));
  } else if (typeof value === 'object') {
    assert.ok(!('later' in value));
    for (const [inner, item] of Object.entries(value)) assertSound(item, inner);
  }
}

test('a valid message is read within the limits, and a spoilt one is too, or is refused', () => {
  let refused = 0;
  for (let round = 0; round < 1000; round++) {
    const valid = { version: 1, ...message() };
    const parsed = parseMessage(JSON.stringify(valid));
    assert.equal(parsed.type, valid.type);
    assertSound(parsed);
    const text = JSON.stringify(spoil(valid));
    try {
      assertSound(parseMessage(random() < 0.1 ? text.slice(0, random() * text.length) : text));
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      refused++;
    }
  }
  assert.ok(refused > 300 && refused < 900, `${refused}`);
});

test('deep nesting is refused like any other wrong shape', () => {
  const nested = '['.repeat(100_000) + ']'.repeat(100_000);
  assert.throws(() => parseMessage(`{"version":1,"type":"report","devices":${nested}}`), ProtocolError);
});

test('a name gives up its place an hour after its last use', () => {
  const places = new NameLimiter(2);
  const admit = (names, minutes) =>
    places
      .admit(
        [...names].map((name) => ({ name })),
        minutes * 60_000,
      )
      .map(({ name }) => name)
      .join('');
  assert.deepEqual([admit('abc', 0), admit('cb', 59), admit('cdb', 61)], ['ab', 'b', 'cb']);
});
