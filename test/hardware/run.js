// `npm run test:hardware`: checks the daemon against real GPUs. See docs/tested.md.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { openAmdgpu } from '../../src/backends/amd/amd-backend.ts';
import { openNvml } from '../../src/backends/nvml/index.ts';
import { eventually, MiB, ROOT, startProcess, tempFolder } from '../support/common.js';
import { startDaemon } from '../support/daemon.js';
import { socketPath } from '../support/socket-client.js';
import { printLatencies } from './latency.js';
import { checkOoms } from './ooms.js';
import { untilListedAgain } from './process-list.js';
import { checkFramework, checkTraining } from './python.js';
import { VENDORS } from './vendor-tools.js';

/** The first allocation also loads the runtime's own kernels, so only the later ones are measured. */
const WARM_UP = 64 * MiB;
const STEPS = [256 * MiB, 512 * MiB];
const TOLERANCE = 16 * MiB;
const PATIENCE_SECONDS = 15;

const cleanups = [];
const context = { after: (cleanup) => cleanups.push(cleanup) };
let failures = 0;

const show = (bytes) => (Number.isFinite(bytes) ? `${(bytes / MiB).toFixed(1)} MiB` : 'nothing');

function fail(what, error) {
  failures++;
  console.log(`  FAIL ${what}: ${error.message.trim()}`);
}

/** `run` returns what it saw, or throws. */
async function check(what, run) {
  try {
    console.log(`  ok   ${what}: ${await run()}`);
  } catch (error) {
    fail(what, error);
  }
}

/** `measure` gives our figure and the expected one, and is repeated until they agree. */
async function compare(what, measure) {
  const agree = async () => {
    const [ours, expected] = await measure();
    const figures = `${show(ours)}, expected ${show(expected)}`;
    assert.ok(Math.abs(ours - expected) <= TOLERANCE, figures);
    console.log(`  ok   ${what}: ${figures}`);
  };
  await eventually(agree, PATIENCE_SECONDS).catch((error) => fail(what, error));
}

async function checkDevice(daemon, labels, vendor, program) {
  const env = { ...process.env };
  if (vendor.runtime === 'cuda') env.CUDA_VISIBLE_DEVICES = labels.mig_uuid || labels.uuid;
  const holder = startProcess(context, program, [vendor.runtime, labels.pci_bus_id ?? ''], { env });
  holder.child.stdin.on('error', () => {}); // Its exit is reported below.
  const hold = async (bytes) => {
    holder.stdout = '';
    holder.child.stdin.write(`${bytes}\n`);
    await eventually(() => assert.ok(holder.stdout.includes('held') || holder.child.exitCode !== null));
    if (!holder.stdout.includes('held')) throw new Error(`cannot allocate: ${holder.stderr}`);
  };
  const read = async () => {
    const { value } = await daemon.scrape();
    const device = { gpu: labels.gpu, mig: labels.mig };
    return {
      total: value('gpumem_device_memory_total_bytes', device),
      used: value('gpumem_device_memory_used_bytes', device),
      process: value('gpumem_process_memory_used_bytes', { ...device, pid: String(holder.pid) }),
    };
  };

  await hold(WARM_UP);
  const before = await settled(daemon, read);
  let added = 0;
  for (const bytes of STEPS) {
    await hold(bytes);
    added += bytes;
    for (const key of ['used', 'process'])
      await compare(`growth of ${key}`, async () => [(await read())[key] - before[key], added]);
  }
  const theirs = () => vendor.read(labels, holder.pid);
  const known = theirs();
  for (const key of ['total', 'used', 'process']) {
    if (known[key] === undefined) console.log(`  skip ${key}: no figure from ${vendor.tool}`);
    else await compare(`${key} against ${vendor.tool}`, async () => [(await read())[key], theirs()[key]]);
  }
  await holder.stop();
}

/** The figures once they include the warm-up, or as they are if the process never shows. */
async function settled(daemon, read) {
  const shown = async () => assert.ok((await read()).process >= WARM_UP);
  await eventually(shown, PATIENCE_SECONDS).catch(() => {});
  await untilListedAgain(daemon);
  return read();
}

async function checkBackend(name, backend) {
  const program = join(tempFolder(context), 'allocate');
  execFileSync(process.env.CC ?? 'cc', [join(ROOT, 'test', 'hardware', 'allocate.c'), '-ldl', '-o', program]);
  const socket = socketPath(context);
  const daemon = await startDaemon(context, {
    backend: name,
    'client.socket': socket,
    'nvml.library': process.env.GPUMEM_NVML_LIBRARY,
  });
  const { all } = await daemon.until((metrics) =>
    assert.ok(metrics.all('gpumem_device_memory_total_bytes').length),
  );
  for (const { labels } of all('gpumem_device_info')) {
    const isMigParent = !labels.mig && all('gpumem_device_info', { gpu: labels.gpu }).length > 1;
    if (isMigParent) continue;
    console.log(`GPU ${labels.gpu}${labels.mig ? ` MIG ${labels.mig}` : ''}: ${labels.model}`);
    await checkDevice(daemon, labels, VENDORS[name], program).catch((error) => fail('device', error));
  }
  for (const framework of ['torch', 'tensorflow', 'jax']) {
    console.log(`The Python client with ${framework}`);
    await checkFramework(context, daemon, socket, framework, compare).catch((error) =>
      fail(framework, error),
    );
  }
  console.log('Leaks, estimates and batch sizes with torch');
  await checkTraining(context).catch((error) => fail('training', error));
  await daemon.stop();
  console.log('The causes of real OOMs with torch');
  await checkOoms(context, name, check);
  printLatencies(name, backend);
  backend.close?.();
}

function findBackends() {
  const options = { procfs: '/proc', sysfs: '/sys', nvmlLibrary: process.env.GPUMEM_NVML_LIBRARY };
  return Object.entries({ nvml: openNvml, amdgpu: openAmdgpu }).flatMap(([name, open]) => {
    try {
      const backend = open(options);
      if (backend.listCards().length > 0) return [[name, backend]];
      console.log(`${name}: no GPU`);
    } catch (error) {
      console.log(`${name}: ${error.message}`);
    }
    return [];
  });
}

const backends = findBackends();
for (const [name, backend] of backends) await checkBackend(name, backend).catch((error) => fail(name, error));
for (const cleanup of cleanups) await cleanup();
if (backends.length === 0) console.log('No NVIDIA or AMD GPU was found, so nothing was tested.');
else console.log(failures === 0 ? 'Passed.' : `${failures} checks failed.`);
process.exitCode = backends.length === 0 || failures > 0 ? 1 : 0;
