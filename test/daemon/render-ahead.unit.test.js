import assert from 'node:assert/strict';
import { EventEmitter } from 'node:events';
import { test } from 'node:test';
import { renderAhead } from '../../src/daemon/render-ahead.ts';

/** Samples come each second. Returns when replies were rendered ahead. */
function play(t, scrapeTimes) {
  let now = 0;
  t.mock.method(process, 'uptime', () => now);
  const [pipeline, ahead] = [new EventEmitter(), []];
  const route = renderAhead(
    () => {
      if (Number.isInteger(now)) ahead.push(now);
      throw new Error('it must not reach the sampling');
    },
    pipeline,
    1,
  );
  const samples = Array.from({ length: 200 }, (_, second) => second);
  for (now of [...samples, ...scrapeTimes].sort((a, b) => a - b)) {
    if (Number.isInteger(now)) pipeline.emit('sample');
    else assert.throws(() => route(new URL('http://localhost/metrics')));
  }
  return ahead;
}

test('only the last sample before a steady scrape is rendered, and none after the scraper has gone', (t) => {
  assert.deepEqual(play(t, [0.5, 15.5, 30.5, 45.5, 60.5]), [45, 60, 75]);
});

test('a pair of servers is foreseen too', (t) => {
  assert.deepEqual(play(t, [0.5, 4.3, 30.5, 34.3, 60.5, 64.3]), [34, 60, 64, 90]);
});

test('nothing is rendered for a daemon that nobody scrapes', (t) => {
  assert.deepEqual(play(t, []), []);
});
