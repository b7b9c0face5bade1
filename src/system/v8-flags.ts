// V8's defaults suit a busy server. These are set here, and not on Node's command line, so that they hold
// however gpumem is started. Each figure compares two builds side by side, with 640 processes or on the first
// case of `npm run bench:analyze`.
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { optionalAddon } from './addon.ts';

const START_MS = 2000;
const TRIM_EVERY_MS = 30_000;
/** Only dozens of busy GPUs need such a heap. */
const LARGE_HEAP_BYTES = 64 * 2 ** 20;
/** Code that runs once a second never earns back the compilers' memory: 6 MiB in each of the two processes. */
const NO_OPTIMISERS = ['--no-turbofan', '--no-maglev'];

/** For so small a heap, waking the collector's helper threads costs 3 to 5% of all CPU time. */
const NO_HELPERS = ['--no-parallel-scavenge', '--no-concurrent-array-buffer-sweeping'];

/** The probe caps its young generation, and collects its own garbage. */
export const PROBE_FLAGS = [
  ...NO_OPTIMISERS,
  '--single-threaded',
  '--v8-pool-size=1',
  '--optimize-for-size',
  '--max-semi-space-size=1',
  '--no-memory-reducer',
  '--expose-gc',
  // The start-up snapshot of the image's Node saves 70 ms, and keeps 1 MiB for good.
  ...(process.versions.node.startsWith('26.') ? ['--no-node-snapshot'] : []),
];

/**
 * A steady trickle of garbage grows the young generation: by 6 MiB in a daemon's first two minutes. And what the
 * baseline compiler makes of code that runs only at the start is kept for good: 0.6 MiB.
 */
export function keepHeapSmall(): void {
  for (const flag of ['--semi-space-growth-factor=1', '--no-sparkplug']) setFlagsFromString(flag);
  setTimeout(() => setFlagsFromString('--sparkplug'), START_MS).unref();
}

/** For a command that works through a file. The first saves 30% of the CPU time, and the second 45 MiB. */
export function letHeapGrow(): void {
  for (const flag of ['--semi-space-growth-factor=2', '--heap-growing-percent=60', '--sparkplug'])
    setFlagsFromString(flag);
}

/** For the daemon. Optimising for size saves 9 MiB, and trimming malloc's heap 1.5 MiB. */
export function favourSize(): void {
  for (const flag of ['--optimize-for-size', ...NO_OPTIMISERS, ...NO_HELPERS]) setFlagsFromString(flag);
  const addon = optionalAddon();
  let isLarge = false;
  setInterval(() => {
    addon?.trimHeap();
    if (isLarge || getHeapStatistics().used_heap_size < LARGE_HEAP_BYTES) return;
    isLarge = true;
    // Beside such a heap the savings are small, and the daemon would fall behind its clients for them.
    for (const flag of ['--turbofan', '--no-optimize-for-size']) setFlagsFromString(flag);
    letHeapGrow();
  }, TRIM_EVERY_MS).unref();
}
