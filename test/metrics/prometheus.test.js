import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import test from 'node:test';
import fc from 'fast-check';
import { CATALOGUE } from '../../src/metrics/catalogue/index.ts';
import { createPrometheusRenderer } from '../../src/metrics/prometheus.ts';
import { ROOT } from '../support/common.js';
import { parseMetrics, startDaemon } from '../support/daemon.js';
import { needsProgram } from '../support/tools.js';
import { printable } from '../../src/model/format.ts';
import { fullSnapshot } from './full-snapshot.js';

const { render } = createPrometheusRenderer();

test('a full snapshot gives the expected scrape (UPDATE_GOLDEN=1 rewrites it)', async () => {
  const golden = new URL('fixtures/scrape.txt', import.meta.url);
  const text = await render(fullSnapshot());
  if (process.env.UPDATE_GOLDEN) writeFileSync(golden, text);
  assert.equal(text, readFileSync(golden, 'utf8'));
});

test('every metric has series, with the labels that the manual lists', async () => {
  const D = ['gpu', 'uuid', 'mig'];
  const W = ['owner', 'namespace', 'pod', 'container', 'slurm_job', 'unit', 'user'];
  const sets = { D, W, P: [...W, 'pid', 'name'] };
  const scrape = parseMetrics(await render(fullSnapshot()));
  for (const { name, source, otlpOnly } of CATALOGUE) {
    assert.equal(scrape.all(name).length > 0, !otlpOnly, name);
    const listed = source.labels.flatMap((label) => sets[label] ?? label);
    for (const label of scrape.all(name).flatMap(({ labels }) => Object.keys(labels))) {
      assert.ok(listed.includes(label), `${name} has ${label}`);
    }
  }
});

test('the manual lists the catalogue', () => {
  const args = ['--import', 'tsx', 'scripts/manual-tables.js', '--check'];
  const { status, stderr } = spawnSync(process.execPath, args, { cwd: ROOT, encoding: 'utf8' });
  assert.equal(status, 0, stderr);
});

test('unknown readings and exited processes leave no series and no empty family', async () => {
  const snapshot = fullSnapshot();
  await render(snapshot);
  Object.assign(snapshot.devices[0], {
    processes: [],
    workloads: [],
    powerWatts: NaN,
    timeToOomSeconds: undefined,
  });
  snapshot.demo = false;
  assert.doesNotMatch(await render(snapshot), /gpumem_process_|power_watts|time_to_oom|gpumem_demo/);
});

test('any process name stays one label value', async () => {
  const letter = fc.oneof(fc.constantFrom(...'\\"\n{},= n'), fc.string({ unit: 'grapheme', maxLength: 1 }));
  const snapshot = fullSnapshot();
  const { length } = parseMetrics(await render(snapshot)).series;
  const keepsName = async (name) => {
    snapshot.devices[0].processes[0].name = name;
    const scrape = parseMetrics(await render(snapshot));
    assert.equal(scrape.series.length, length);
    assert.equal(scrape.all('gpumem_process_memory_used_bytes')[0].labels.name, printable(name) || undefined);
  };
  await fc.assert(fc.asyncProperty(fc.string({ unit: letter }), keepsName), { seed: 1 });
});

test('a scrape is the same whatever was scraped before it, or at the same time', async () => {
  const owners = ['a', 'b', 'c\n'].map((name) => ({ name }));
  const process = fc.record({
    pid: fc.integer({ min: 1, max: 4 }),
    name: fc.constantFrom('train.py', 'serve.py'),
    owner: fc.constantFrom(...owners),
    usedBytes: fc.constantFrom(undefined, 0, 1, 2 ** 40),
  });
  const alert = fc.record({ alert: fc.constant('leak'), owner: fc.constantFrom(undefined, ...owners) });
  const node = fc.record({ processes: fc.array(process), alerts: fc.array(alert, { maxLength: 3 }) });
  const isSame = async (nodes, overlap) => {
    const snapshots = nodes.map(({ processes, alerts }) => {
      const snapshot = fullSnapshot();
      const device = Object.assign(snapshot.devices[0], { processes });
      return { ...snapshot, alerts: alerts.map((one) => ({ ...one, device })) };
    });
    const texts = [];
    for (const snapshot of snapshots) texts.push(overlap ? render(snapshot) : await render(snapshot));
    const fresh = snapshots.map((snapshot) => createPrometheusRenderer().render(snapshot));
    assert.deepEqual(await Promise.all(texts), await Promise.all(fresh));
  };
  await fc.assert(fc.asyncProperty(fc.array(node, { maxLength: 5 }), fc.boolean(), isSame), { seed: 1 });
});

test('promtool finds nothing in a full snapshot or in the demo', needsProgram('promtool'), async (t) => {
  const daemon = await startDaemon(t, { backend: 'demo' });
  const demo = await daemon.until((metrics) => assert.ok(metrics.all('gpumem_process_memory_used_bytes')[0]));
  assert.equal(demo.value('gpumem_demo'), 1);
  for (const input of [await render(fullSnapshot()), demo.text]) {
    const { status, stdout, stderr } = spawnSync('promtool', ['check', 'metrics'], {
      input,
      encoding: 'utf8',
    });
    assert.deepEqual({ status, findings: stdout + stderr }, { status: 0, findings: '' });
  }
});
