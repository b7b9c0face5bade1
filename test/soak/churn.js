// Days of short jobs through the daemon's own pipeline and routes. The clock, the probe and the socket are made up.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Pipeline } from '../../src/pipeline/pipeline.ts';
import { createRoutes } from '../../src/daemon/routes.ts';
import { parseMessage } from '../../src/server/clients/messages.ts';
import { resolveSettings } from '../../src/settings/resolve.ts';
import { randomNumbers } from '../bench/leaks/exam.js';
import { GiB, MiB } from '../support/common.js';
import { parseMetrics } from '../support/daemon.js';
import { gpuUuid } from '../support/fake-nvml.js';
import { line } from '../support/socket-client.js';
import { leakSites } from './hunts.js';
import { Jobs } from './jobs.js';
import { atLeast, flat, none } from './verdicts.js';
import { somePage } from './viewer.js';

const CARDS = ['0', '1', '2', '3', '4', '5', '6', '7'];
const TOTAL_BYTES = 80 * GiB;
/** Long enough for some to settle, which takes 10 s. */
const LONGEST_LIFE_SECONDS = 15;
const SCRAPE_EVERY_SECONDS = 15;
const VIEW_EVERY_SECONDS = 300;
const MEASUREMENTS = 144;
/** Command lines are read on other threads. In between, some jobs end before theirs is. */
const AWAIT_NAMES_EVERY_SECONDS = 3;
const NAMED_AFTER_SECONDS = AWAIT_NAMES_EVERY_SECONDS + 1;
/** On one card a job leaks until it runs out, and starts again, so that alerts and OOMs churn too. */
const LEAK = { card: '0', fromBytes: 30 * GiB, toBytes: 76 * GiB, seconds: 3600 };
const SILENT = { debug() {}, info() {}, warn() {}, error() {} };

/** Returns the function that sets both of Node's clocks. */
function takeClocks() {
  const [wall, uptime] = [Date.now(), process.uptime()];
  let seconds = 0;
  Date.now = () => wall + 1000 * seconds;
  process.uptime = () => uptime + seconds;
  return (now) => (seconds = now);
}

/** Reads from an earlier second look stuck by the made-up clock, so the pipeline itself would not wait for them. */
async function finishReads({ naming }) {
  await naming.emptied;
  while (naming.commandLines.running.size > 0) await nextTurn();
}

function sampleOf(live) {
  const time = Date.now() / 1000;
  const cards = CARDS.map((gpu) => {
    const processes = live
      .filter(({ card }) => card === gpu)
      .map(({ pid, usedBytes }) => ({ pid, usedBytes }));
    const usedBytes = processes.reduce((sum, one) => sum + one.usedBytes, 0);
    const device = {
      identity: { gpu, uuid: gpuUuid(gpu), backend: 'nvml', memory: 'dedicated' },
      memory: { usedBytes, totalBytes: TOTAL_BYTES },
      processList: { time, processes, deviceUsedBytes: usedBytes },
    };
    return { id: gpu, devices: [device] };
  });
  return { time, monotonic: process.uptime(), driverSeconds: 0, listedCards: CARDS, cards };
}

/** The leaking job's client. It knows the lines from a quarter of the job's life on. */
function attachHunt(readings, { n, pid }) {
  const reading = readings.find(({ identity }) => identity.gpu === LEAK.card);
  const listed = reading.processList.processes.find((one) => one.pid === pid && !one.isUnnamed);
  if (!listed) return;
  const rate = (LEAK.toBytes - LEAK.fromBytes) / LEAK.seconds;
  const steps = Math.round((listed.usedBytes - LEAK.fromBytes) / rate);
  const device = {
    ...{ framework: 'pytorch', allocated_bytes: listed.usedBytes - GiB, steps },
    leaks: steps < LEAK.seconds / 4 ? [] : leakSites(n, rate),
  };
  const [{ figures }] = parseMessage(line('report', { devices: [device] })).devices;
  reading.clients = [{ pid, identity: listed.identity, client: figures }];
}

function noteHunts(seen, { body }) {
  // As a number, since a piece of a string would keep all of it alive.
  for (const [, hunt] of String(body).matchAll(/hunt-(\d+)/g)) seen.add(Number(hunt));
}

/** Series of jobs that have ended, and jobs that lack their series or their owner. */
function mismatches(metrics, live, now) {
  const series = metrics.all('gpumem_process_memory_used_bytes');
  const owners = new Map(series.map(({ labels }) => [Number(labels.pid), labels.owner]));
  const isCapped = metrics.all('gpumem_device_omitted_processes').some(({ value }) => value > 0);
  const isWrong = ({ pid, owner, startedAt }) =>
    owners.has(pid) ? owners.get(pid) !== owner && now - startedAt >= NAMED_AFTER_SECONDS : !isCapped;
  return [
    ...[...owners.keys()]
      .filter((pid) => !live.some((job) => job.pid === pid))
      .map((pid) => `${pid} has ended`),
    ...live.filter(isWrong).map(({ pid, owner }) => `${pid} of ${owner} is shown as ${owners.get(pid)}'s`),
  ];
}

function heapMiB() {
  // The second waits for the first one's sweep of array buffers, which hold the histories.
  globalThis.gc();
  globalThis.gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return (heapUsed + arrayBuffers) / MiB;
}

export async function run(t, { hours, pids, seed }) {
  const [random, jobs, setClocks] = [randomNumbers(seed), new Jobs(t), takeClocks()];
  const settings = await resolveSettings({ ...jobs.settings, backend: 'nvml', 'pid-namespace': 'host' }, {});
  const pipeline = new Pipeline(settings, SILENT);
  const routes = createRoutes(pipeline);
  const scrape = routes['/metrics'];
  const seconds = 3600 * hours;
  const [heaps, seriesCounts, wrong] = [[], [], []];
  const hunts = { metrics: new Set(), pages: new Set() };
  let [live, leaker, metrics] = [[]];
  pipeline.clients = { attach: (readings) => attachHunt(readings, leaker), status: () => ({}) };

  for (let now = 1; now <= seconds; now++) {
    setClocks(now);
    jobs.setClock(now);
    for (const job of live) if (job.endsAt <= now) jobs.end(job);
    live = live.filter(({ endsAt }) => endsAt > now);
    if (!live.includes(leaker))
      live.push((leaker = { ...jobs.start(), card: LEAK.card, endsAt: now + LEAK.seconds }));
    const share = (now - leaker.startedAt) / LEAK.seconds;
    leaker.usedBytes = Math.round(LEAK.fromBytes + share * (LEAK.toBytes - LEAK.fromBytes));
    while (jobs.count < (pids * now) / seconds) {
      const card = CARDS[1 + Math.floor(random() * (CARDS.length - 1))];
      const endsAt = now + Math.ceil(random() * LONGEST_LIFE_SECONDS);
      live.push({ ...jobs.start(), card, endsAt, usedBytes: Math.ceil(random() * 5 * 1024) * MiB });
    }

    const isMeasured = now % (seconds / MEASUREMENTS) === 0;
    const awaitsNames = isMeasured || now % AWAIT_NAMES_EVERY_SECONDS === 0;
    if (awaitsNames) await finishReads(pipeline);
    // As its probe and its timer would.
    pipeline.supervisors[0].onSample(sampleOf(live));
    if (now % 60 === 0) pipeline.expire();
    if (awaitsNames) await pipeline.naming.emptied;

    if (now % SCRAPE_EVERY_SECONDS === 0) noteHunts(hunts.metrics, await scrape());
    if (now % VIEW_EVERY_SECONDS === 0) {
      const url = new URL(somePage(random, { owners: [leaker.owner], incidents: [] }), 'http://localhost');
      noteHunts(hunts.pages, await routes[url.pathname.replace(/s\/$/, 's')](url));
    }
    if (!isMeasured) continue;
    metrics = parseMetrics(String((await scrape()).body));
    seriesCounts.push(metrics.series.length);
    wrong.push(...mismatches(metrics, live, now).slice(0, 1));
    heaps.push(heapMiB());
    if (heaps.length % (MEASUREMENTS / 6) === 0)
      console.log(
        `  hour ${+(now / 3600).toFixed(1)}: ${jobs.count} pids, heap ${heaps.at(-1).toFixed(1)} MiB`,
      );
  }

  flat('heap after a collection, in MiB', heaps, 1);
  flat('series', seriesCounts, 0.15 * seriesCounts.reduce((sum, count) => sum + count / MEASUREMENTS, 0));
  none('scrapes whose processes or owners were wrong', wrong);
  atLeast('hourly leaks called', metrics.value('gpumem_alerts_total', { alert: 'leak' }), hours);
  for (const [where, { size }] of Object.entries(hunts))
    atLeast(`hunts whose line reached the ${where}`, size, where === 'pages' ? 0.9 * hours : hours);
  const ooms = metrics.value('gpumem_oom_events_total', { gpu: LEAK.card, certainty: 'suspected' });
  atLeast('of their OOMs suspected', ooms, hours - 1);
}
