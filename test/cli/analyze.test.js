import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { GiB, MiB, startProcess, tempFolder, writeFiles } from '../support/common.js';
import { GPUMEM, runGpumem } from '../support/daemon.js';
import { analyze, isoTime, lines, smiTime, times } from '../support/logs.js';

const trace = (minutes, mibAt, timeAt = (minute) => minute * 60) =>
  times(minutes, (minute) => `${timeAt(minute)},${mibAt(minute)}`);
const HEADER = 'seconds,used_mib';
const leaking = (minute) => 4000 + 100 * minute;
const LEAK = lines(HEADER, trace(120, leaking));
const FLAT = lines(
  HEADER,
  trace(120, () => 4000),
);
const kinds = ({ alerts }) => alerts.map(({ alert }) => alert);
const say = (input, ...flags) => runGpumem(['analyze', '-', ...flags], { input });

/** A recording of a minute's samples. `held` gives `{ pid: MiB }`. */
const recording = (minutes, held, ownerOf = (pid) => `job-${pid}`) =>
  lines(
    'timestamp,gpu,uuid,mig,pid,name,owner,used_bytes,total_bytes',
    times(minutes, (minute) => {
      const sizes = Object.entries(held(minute)).filter(([, mib]) => mib);
      const used = sizes.reduce((sum, [, mib]) => sum + mib * MiB, 0);
      const start = `${isoTime(minute * 60)},0,GPU-a,`;
      return [
        `${start},,,,${used},${24 * GiB}`,
        sizes.map(([pid, mib]) => `${start},${pid},train.py,${ownerOf(pid)},${mib * MiB},`),
      ];
    }),
  );

test('a flat log is fine, and a short one says that it cannot be judged', () => {
  const { status, series } = analyze(FLAT);
  const { gpu, pid, samples, peak_bytes, mean_bytes, growth_bytes_per_second, time_to_oom_seconds, alerts } =
    series[0];
  assert.deepEqual(
    [status, gpu, pid, samples, peak_bytes, mean_bytes, growth_bytes_per_second, time_to_oom_seconds, alerts],
    [0, null, null, 120, 4000 * MiB, 4000 * MiB, 0, null, []],
  );
  assert.match(say(FLAT).stdout, /No leak found/);
  assert.match(say(lines(HEADER, trace(5, leaking))).stdout, /Too short to judge/);
});

test('a leak exits with 3, and --total allows a forecast', () => {
  const { status, stdout } = say(LEAK);
  assert.equal(status, 3);
  assert.match(stdout, /Leak after \d+ min: The GPU grew .*\n.*100 MiB\/min.*--total/);
  const [series] = analyze(LEAK, '--total=18900MiB').series;
  assert.deepEqual(kinds(series), ['leak', 'oom_forecast', 'memory_warning']);
  assert.ok(Math.abs(series.time_to_oom_seconds - 1800) < 180, `${series.time_to_oom_seconds}`);
  assert.equal(say(LEAK, '--alert.warmup=3h').status, 0);
});

test('UTF-16, gzip and a clock that is set back change nothing', () => {
  const { series } = analyze(LEAK);
  const wide = Buffer.from(`\ufeff${LEAK}`, 'utf16le');
  const orders = [wide, Buffer.from(wide).swap16()].flatMap((marked) => [marked, marked.subarray(2)]);
  for (const input of [...orders, gzipSync(wide), gzipSync(LEAK).subarray(0, -8)])
    assert.deepEqual(analyze(input).series, series);
  const again = analyze(
    lines(
      HEADER,
      trace(120, leaking, (minute) => (minute % 60) * 60),
    ),
  );
  assert.deepEqual(again.series, series);
  assert.match(again.stderr, /time starts again once/);
});

test('two runs in one file each get the verdict of their own', () => {
  const [{ fired_after_seconds: after }] = analyze(LEAK).series[0].alerts;
  const { alerts } = analyze(LEAK + LEAK).series[0];
  assert.deepEqual(
    alerts.map((one) => [one.fired_after_seconds, one.resolved_after_seconds]),
    [
      [after, 7200],
      [7200 + after, null],
    ],
  );
});

test('a leak belongs to its process, and so does the OOM that ends it', () => {
  const log = recording(130, (minute) => ({ 7: 8000, 8: minute < 120 && leaking(minute) }));
  const { series } = analyze(log);
  const [device, flat, leaker] = [null, 7, 8].map((pid) => series.find((one) => one.pid === pid));
  assert.deepEqual([series.length, kinds(flat), kinds(leaker)], [3, [], ['leak']]);
  assert.ok(kinds(device).includes('oom_forecast') && !kinds(device).includes('leak'));
  assert.deepEqual(
    leaker.ooms.map(({ after_seconds }) => after_seconds),
    [7200],
  );
  assert.ok(leaker.growth_bytes_per_second > 0 && device.growth_bytes_per_second === 0);
});

test('a log with an OOM gives its cause, and no clean bill', () => {
  const log = recording(8, (minute) => ({ 7: 8000, 8: minute < 6 && 4000 + 2480 * minute }));
  const [{ cause, cure }] = analyze(log).series.flatMap(({ ooms }) => ooms);
  const { stdout } = say(log);
  assert.ok(cause && stdout.includes(cure), stdout);
  assert.doesNotMatch(stdout, /No leak found|Too short to judge/);
});

test('a lost row, or a last sample that is cut off, is no OOM and no second leak', () => {
  const rows = recording(120, (minute) => ({ 7: 8000, 8: leaking(minute) }))
    .trim()
    .split('\n');
  const { series } = analyze(lines(rows.filter((_, at) => at !== 3 * 110).slice(0, -1)));
  assert.deepEqual(
    series.flatMap(({ ooms }) => ooms),
    [],
  );
  assert.deepEqual(kinds(series.find(({ pid }) => pid === 8)), ['leak']);
});

test('workers that pile up are a leak of their workload', () => {
  const held = (minute) => Object.fromEntries(times(1 + (minute >> 2), (at) => [100 + at, 400]));
  const found = analyze(recording(120, held, () => 'loader')).series.filter((one) =>
    kinds(one).includes('leak'),
  );
  assert.deepEqual(
    found.map(({ kind, owner }) => [kind, owner]),
    [['workload', 'loader']],
  );
});

test('process rows alone, stamped one by one, with a pid that returns', () => {
  const log = lines(
    'timestamp, gpu_uuid, pid, process_name, used_gpu_memory [MiB]',
    times(120, (minute) => [
      minute % 40 < 30 ? `${smiTime(minute * 60)}, GPU-a, 7, /bin/serve, 900 MiB` : [],
      `${smiTime(minute * 60 + 0.013)}, GPU-a, 8, python, ${leaking(minute)} MiB`,
    ]),
  );
  const { series, status } = analyze(log, '--total=80GiB');
  assert.deepEqual(
    series.map((one) => [one.gpu, one.pid, one.samples, kinds(one)]),
    [
      ['GPU-a', 8, 120, ['leak']],
      ['GPU-a', 7, 90, []],
    ],
  );
  assert.ok(status === 3 && series[0].time_to_oom_seconds > 0);
});

test('several files are told apart, and one that is unreadable stops no other', (t) => {
  const cwd = writeFiles(tempFolder(t), { a: `${FLAT}oops\n`, b: LEAK });
  const { status, stdout, stderr } = runGpumem(['analyze', 'a', 'lost', 'b', '--format', 'json'], { cwd });
  const { series, skipped_rows, unreadable } = JSON.parse(stdout);
  assert.deepEqual(
    [status, series.map(({ file }) => file), skipped_rows, unreadable[0].file],
    [1, ['a', 'b'], 1, 'lost'],
  );
  assert.match(stderr, /a: skipped 1 row: .*line 122\)\n.*cannot read lost: no such file/);
});

test('what cannot be read exits with 1, and wrong usage with 2, each with one line', () => {
  for (const [input, flags, code, message] of [
    ['', [], 1, /empty/],
    [`${HEADER}\n`, [], 1, /no samples/],
    [`${HEADER}\nnoon,900\n`, [], 1, /as in "noon", from line 2\). Give .*--interval/],
    [`${HEADER}\n1,45%\n`, [], 1, /as in "45%".*--columns used=/],
    ['x'.repeat(2 ** 21), [], 1, /line 1 is longer than the limit/],
    [FLAT + 'x'.repeat(2 ** 21), [], 1, /line 122 is longer than the limit/],
    [
      lines(
        't,pid,used_mib',
        times(10_001, (pid) => `1,${pid},1`),
      ),
      [],
      1,
      /more than 10000 series/,
    ],
    [Buffer.concat([gzipSync(FLAT).subarray(0, 10), Buffer.alloc(99, 255)]), [], 1, /gzip is damaged/],
    [FLAT, ['--columns=time,used,total'], 1, /names 3 columns, but its rows have 2/],
    [FLAT, ['--columns=a,b'], 2, /--columns is "a,b"/],
    [FLAT, ['--total=24'], 2, /with its unit/],
    [FLAT, ['--format=xml'], 2, /text, json/],
    [FLAT, ['--nonsense'], 2, /nonsense/],
  ]) {
    const { status, stderr, stdout } = say(input, ...flags);
    assert.deepEqual([status, stdout, stderr.trim().split('\n').length], [code, '', 1], stderr);
    assert.match(stderr, message);
  }
  assert.equal(runGpumem(['analyze']).status, 2);
});

test('names cannot drive the terminal', () => {
  const { stdout } = say(
    recording(
      120,
      (minute) => ({ 8: leaking(minute) }),
      () => 'a\x1b[2Jb',
    ),
  );
  assert.ok(stdout.includes('a\\x1b[2Jb') && !stdout.includes('\x1b'));
});

test('a reader that has left is no error', async (t) => {
  const folder = writeFiles(tempFolder(t), { log: LEAK });
  const run = startProcess(t, process.execPath, [GPUMEM, 'analyze', join(folder, 'log')]);
  run.child.stdout.destroy();
  assert.deepEqual([await run.exited, run.stderr], [3, '']);
});
