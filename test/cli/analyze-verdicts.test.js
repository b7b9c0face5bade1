// Whom `analyze` blames, and what it says when it cannot be sure.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { analysisText } from '../../src/commands/analyze/text.ts';
import { hasFinding } from '../../src/replay/result.ts';
import { MiB } from '../support/common.js';
import { runGpumem } from '../support/daemon.js';
import { analyze, lines, smiTime, times } from '../support/logs.js';

const leaking = (minute) => 9000 + 100 * minute;
const say = (input) => runGpumem(['analyze', '-'], { input }).stdout;
/** `cellsAt` gives the rows of a minute, without their time. */
const log = (header, minutes, cellsAt) =>
  lines(
    `timestamp, ${header}`,
    times(minutes, (at) => cellsAt(at).map((cells) => `${smiTime(at * 60)}, ${cells}`)),
  );
const device = (minutes, mibAt) => log('memory.used [MiB]', minutes, (at) => [mibAt(at)].flat());
const pythons = (mibsAt, owner) =>
  log(`pid, process_name, used_gpu_memory [MiB]${owner ? ', owner' : ''}`, 180, (at) =>
    mibsAt(at).map((mib, index) => `${10 + index}, python, ${mib}${owner ? `, ${owner}` : ''}`),
  );
/** Each leak as its pid or workload, and whether it lasts to the end. */
const leaks = (input) =>
  analyze(input)
    .series.flatMap(({ pid, owner, alerts }) =>
      alerts.map((one) => [pid ?? owner, one.resolved_after_seconds === null]),
    )
    .sort();

test('a process that stops growing hands the leak on to the one that starts', () => {
  const inTurn = (at) => [leaking(Math.min(at, 60)), leaking(Math.max(0, at - 60))];
  for (const owner of [undefined, 'job'])
    assert.deepEqual(leaks(pythons(inTurn, owner)), [
      [10, false],
      [11, true],
    ]);
  assert.match(say(pythons(inTurn)), /Leak after 25 min: python \(pid 10\).* It cleared (39|40) min later/);
});

test('processes that share only a name each have their leak, and those of an owner have one', () => {
  const both = (at) => [leaking(at), leaking(at / 2)];
  assert.deepEqual(leaks(pythons(both)), [
    [10, true],
    [11, true],
  ]);
  assert.match(say(pythons(both)), /pid 10\).*\(100 MiB\/min\)/);
  assert.deepEqual(leaks(pythons(both, 'job')), [['job', true]]);
});

test('workers with no owner that pile up are caught, also after a process has leaked', () => {
  const workers = (at) => times(Math.max(0, at >> 2), () => 400);
  assert.deepEqual(leaks(pythons(workers)), [['python', true]]);
  const later = (at) => [leaking(Math.min(at, 60)), ...workers(at - 56)];
  assert.deepEqual(leaks(pythons(later)), [
    [10, false],
    ['python', true],
  ]);
});

test('a climb is too short to judge until it is called a leak', () => {
  for (const minutes of [21, 24, 25, 26, 28]) {
    const [{ judged, alerts }] = analyze(device(minutes, leaking)).series;
    assert.equal(judged, alerts.length > 0, `${minutes} minutes`);
  }
  const late = say(device(120, (at) => leaking(Math.max(0, at - 115))));
  assert.match(late, /Still climbing at the end: GPU gained 300 MiB in 3 min, which is too short to judge/);
  assert.doesNotMatch(late, /No leak found/);
});

test('unnamed GPUs that share each timestamp are told apart, on a coarse clock too', () => {
  const two = device(120, (at) => [leaking(at), 3000]);
  for (const input of [two, two.replaceAll(':00.000', '')]) {
    const { series, stderr } = analyze(input);
    assert.deepEqual(
      series.map(({ gpu, alerts }) => [gpu, alerts.length]),
      [
        ['0', 1],
        ['1', 0],
      ],
    );
    assert.match(stderr, /2 at a time/);
  }
});

test('a row with a wrong year is skipped aloud, wherever it is', () => {
  for (const [minute, year] of [
    [60, '2035'],
    [60, '2015'],
    [0, '2015'],
    [119, '2035'],
  ]) {
    const time = smiTime(minute * 60);
    const { series, stderr } = analyze(device(120, leaking).replace(time, time.replace('2025', year)));
    const [{ alerts, duration_seconds, growth_bytes_per_second }] = series;
    assert.deepEqual(
      alerts.map((one) => one.resolved_after_seconds),
      [null],
    );
    assert.ok(duration_seconds < 7200 && Math.abs((60 * growth_bytes_per_second) / MiB - 100) < 5);
    assert.match(stderr, /skipped 1 row: a time far from those around it/);
  }
});

test('a leak on the record of any bundle is a finding, and is not too short to judge', () => {
  const bundle = (alert) => ({
    file: 'bundle',
    format: 'incident bundle',
    clock: 'utc',
    rows: 0,
    skippedRows: 0,
    series: [],
    incident: {
      kind: 'suspected_oom',
      hostname: 'a',
      time: 1,
      message: 'gone',
      events: [{ event: 'alert_fired', alert, time: 0, message: 'grew' }],
    },
  });
  assert.deepEqual([bundle('leak'), bundle('memory_warning')].map(hasFinding), [true, false]);
  const text = analysisText(bundle('leak'), 1620, (_, words) => words);
  assert.ok(text.includes('The daemon recorded a leak') && !text.includes('Too short'));
});

test('a straight line has one rate in every alert', () => {
  const header = 'memory.used [MiB], memory.total [MiB]';
  const text = say(log(header, 60, (at) => [`${8000 + 180 * at}, 24564`]));
  assert.deepEqual(text.match(/(?<=\()\d+ MiB\/min/g), ['180 MiB/min', '180 MiB/min'], text);
});
