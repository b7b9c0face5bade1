// npm run bench: what the whole process tree costs. docs/performance.md gives the method.
import assert from 'node:assert/strict';
import { execSync, spawnSync } from 'node:child_process';
import { cpus, loadavg, networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { tempFolder, writeFiles } from '../../support/common.js';
import { GPUMEM, parseMetrics } from '../../support/daemon.js';
import { startReceiver } from '../../support/otlp.js';
import { median, treeCost } from '../../support/process-tree.js';
import { fillHistory, PLAIN_ENV, startGpumem, startPeer } from './exporters.js';
import { measureLargest } from './largest.js';
import { busyDriver, H100_LATENCIES, startWorkloads } from './node.js';
import { targets } from './targets.js';

/** How many processes each has. The last takes minutes and gigabytes, and runs only when it is named. */
const CASES = {
  start: 64,
  64: 64,
  h100: 64,
  deployed: 64,
  640: 640,
  6400: 6400,
  'slow-lists': 64,
  'otlp-history': 64,
  largest: 0,
};
const BESIDE_PEER = ['64', 'h100', 'deployed', '640'];
const DRIVERS = {
  h100: { faults: H100_LATENCIES },
  'slow-lists': { faults: [{ call: 'RunningProcesses', delayMs: 4.5 }], logCalls: true },
};
const SCRAPE_EVERY_MS = 15_000;
const STARTS = 11;

const { values: flags } = parseArgs({
  options: {
    peer: { type: 'string' },
    bin: { type: 'string', default: `'${GPUMEM}'` },
    cases: { type: 'string', default: Object.keys(CASES).slice(0, -1).join() },
    scrapes: { type: 'string', default: '150' },
    seconds: { type: 'string', default: '90' },
  },
});
const cases = flags.cases.split(',');
assert.ok(
  cases.every((name) => name in CASES),
  `--cases takes ${Object.keys(CASES).join(', ')}`,
);

// A peer may look for an outside address, so it runs where there is only loopback.
if (flags.peer && Object.keys(networkInterfaces()).some((name) => name !== 'lo')) {
  const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const isolated = [
    process.getuid() === 0 ? '-n' : '-rn',
    'sh',
    '-c',
    'ip link set lo up && exec "$@"',
    'sh',
  ];
  process.exit(spawnSync('unshare', [...isolated, ...again], { stdio: 'inherit' }).status ?? 1);
}

async function timeStarts(t, nvml) {
  const [starts, infos] = [[], []];
  for (let run = 0; run < STARTS; run++) {
    const daemon = await startGpumem(t, flags.bin, nvml);
    starts.push(daemon.startMilliseconds);
    await daemon.stop();
    const startedAt = performance.now();
    const env = { ...PLAIN_ENV, ...nvml.env };
    assert.match(String(execSync(`${flags.bin} info --nvml.library '${nvml.library}'`, { env })), /job-\d+/);
    infos.push(performance.now() - startedAt);
  }
  return { startMs: median(starts), infoMs: median(infos) };
}

async function withOtlpAndHistory(t, nvml) {
  const receiver = await startReceiver(t);
  const env = { GPUMEM_STATE_DIR: tempFolder(t) };
  await (await startGpumem(t, flags.bin, nvml, env)).stop();
  await fillHistory(env.GPUMEM_STATE_DIR);
  const otlp = { OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url, OTEL_METRIC_EXPORT_INTERVAL: SCRAPE_EVERY_MS };
  const daemon = await startGpumem(t, flags.bin, nvml, { ...env, ...otlp });
  assert.match(daemon.stderr, /restored the history/);
  return Object.assign(daemon, { receiver });
}

/** What the chart sets. */
function deployedEnv(t) {
  const [state, config] = [tempFolder(t), writeFiles(tempFolder(t), { 'gpumem.yaml': 'policies: []\n' })];
  return {
    GPUMEM_CONFIG: join(config, 'gpumem.yaml'),
    GPUMEM_EXIT_AFTER_DOWN: '15m',
    GPUMEM_PAUSE_FILE: join(state, 'pause'),
    GPUMEM_STATE_DIR: state,
  };
}

async function startCases(t, allPids) {
  const running = [];
  for (const name of cases.filter((one) => one !== 'start' && one !== 'largest')) {
    const pids = allPids.slice(0, CASES[name]);
    const nvml = busyDriver(t, pids, DRIVERS[name]);
    const exporter = await (name === 'otlp-history'
      ? withOtlpAndHistory(t, nvml)
      : startGpumem(t, flags.bin, nvml, name === 'deployed' ? deployedEnv(t) : {}));
    running.push({ name, exporter, nvml, pids });
    if (flags.peer && BESIDE_PEER.includes(name))
      running.push({ name: `peer ${name}`, exporter: await startPeer(t, flags.peer, nvml, pids) });
  }
  return running;
}

/**
 * The exporters take turns. A scrape of ours counts only if it meets a new sample. gpumem renders ahead for a
 * steady pace, and cannot for one that `pausesMs` keeps changing. Returns each exporter's median.
 */
async function timeScrapes(running, count, pausesMs) {
  const times = running.map(() => []);
  for (let round = 0; times.some(({ length }) => length < count); round++) {
    const nextSample = sleep(pausesMs[round % pausesMs.length]);
    // The first after a pause also pays for waking this process.
    const first = round % running.length;
    for (const one of [...running.slice(first), ...running.slice(0, first)]) {
      const { milliseconds, text, isGzipped } = await one.exporter.scrape();
      assert.ok(isGzipped || !one.pids, 'the scrape is not compressed');
      const sample = /^gpumem_last_sample_timestamp_seconds.*/m.exec(text)?.[0] ?? Symbol('a peer');
      if (sample !== one.sample) times[running.indexOf(one)].push(milliseconds);
      Object.assign(one, { sample, text });
    }
    await nextSample;
  }
  return times.map(median);
}

async function measure(running) {
  const steady = await timeScrapes(running, flags.scrapes, [1050]);
  const unforeseen = await timeScrapes(running, flags.scrapes / 3, [1050, 1050, 3500, 3500]);
  const [before, startedAt] = [running.map(({ exporter }) => treeCost(exporter.pid)), performance.now()];
  const after = running.map(() => []);
  while (performance.now() - startedAt < flags.seconds * 1000) {
    const nextScrape = sleep(SCRAPE_EVERY_MS);
    for (const { exporter } of running) await exporter.scrape();
    await nextScrape;
    running.forEach(({ exporter }, index) => after[index].push(treeCost(exporter.pid)));
  }
  const seconds = (performance.now() - startedAt) / 1000;
  return running.map(({ name, exporter, nvml, pids, text }, index) => {
    const metrics = parseMetrics(text);
    if (pids) {
      const owners = metrics.all('gpumem_workload_memory_used_bytes').length;
      assert.equal(
        owners,
        Math.min(800, pids.length),
        'the jobs share an owner: run this outside a container or unit',
      );
      assert.equal(metrics.value('gpumem_probe_restarts_total'), 0);
    }
    if (exporter.receiver) assert.ok(exporter.receiver.exports.at(-1).points.length > 6 * pids.length);
    const calls = nvml?.calls() ?? [];
    const inDriver = calls.reduce((sum, call) => sum + call.seconds, 0);
    const figures = {
      cpuPercent: (100 * (after[index].at(-1).cpuSeconds - before[index].cpuSeconds)) / seconds,
      scrapeMs: steady[index],
      unforeseenMs: unforeseen[index],
      privateMiB: Math.max(...after[index].map(({ privateMiB }) => privateMiB)),
      residentMiB: after[index].at(-1).residentMiB,
      series: metrics.series.length,
      ...(calls.length > 0 && { driverPercent: (100 * inDriver) / (calls.at(-1).time - calls[0].time) }),
    };
    return [name, figures];
  });
}

const endings = [];
const t = { after: (ending) => endings.push(ending) };
const finish = () => Promise.all(endings.splice(0).map((ending) => ending()));
process.on('SIGINT', () => finish().finally(() => process.exit(130)));
try {
  const results = {};
  if (cases.includes('start'))
    results.start = await timeStarts(t, busyDriver(t, await startWorkloads(t, CASES.start)));
  const running = await startCases(
    t,
    await startWorkloads(t, Math.max(1, ...cases.map((name) => CASES[name]))),
  );
  if (running.length > 0) Object.assign(results, Object.fromEntries(await measure(running)));
  if (cases.includes('largest')) results.largest = await measureLargest(t, flags.bin);
  console.log(
    `Node ${process.version}, ${cpus().length} x ${cpus()[0].model}, load ${loadavg()[1].toFixed(1)}`,
  );
  console.table(
    JSON.parse(JSON.stringify(results), (_, value) => (value.toFixed ? +value.toFixed(2) : value)),
  );
  for (const [what, figure, limit] of targets(results)) {
    console.log(`${figure <= limit ? 'met   ' : 'MISSED'} ${what}: ${+figure.toFixed(3)} (at most ${limit})`);
    if (figure > limit) process.exitCode = 1;
  }
} finally {
  await finish();
}
