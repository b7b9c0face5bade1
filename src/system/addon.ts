import { fileURLToPath } from 'node:url';
import { ProblemError, toProblem } from '../model/problem.ts';
import { DIST } from './dist.ts';
import { attempt } from './errors.ts';

/** Reads one device's used bytes with no JavaScript. */
export type NativeGauge = { readonly opaque: 'gauge' };

/** Times on the monotonic clock. */
export interface Ticks {
  from: number;
  step: number;
  until: number;
}

/** Each backend declares the type of its own part. */
interface Addon {
  nvml: unknown;
  rocm: unknown;
  process: unknown;
  dieWithParent(): void;
  /** Blocks until that time, and says whether SIGTERM has come. Node hears no SIGTERM after the first call. */
  awaitTermination(until: number): boolean;
  /**
   * Reads each gauge at each tick, and returns the seconds that the calls took. It ends early for SIGTERM, a failed
   * or slow call, or a spent budget. `slots` has each gauge's number in the tracker's `page`, and then its peak.
   */
  watchPeaks(
    gauges: NativeGauge[],
    slots: Float64Array,
    page: Float64Array,
    plan: Ticks & { budgetSeconds: number },
  ): number;
  /** A hash of a file's inode, its count of links and the time of its last change. */
  fingerprint(path: string): number | undefined;
  /** Gives the kernel back what malloc has kept. */
  trimHeap(): void;
  createMemoryFile(bytes: number): number | undefined;
  mapFile(descriptor: number, bytes: number): ArrayBuffer | undefined;
}

let loaded: Addon | undefined;

/** Loading touches no driver: each library is opened by a call. */
export function loadAddon(): Addon {
  if (loaded) return loaded;
  const path = fileURLToPath(new URL(`gpumem-${process.platform}-${process.arch}.node`, DIST));
  try {
    const module = { exports: {} };
    process.dlopen(module, path);
    return (loaded = module.exports as Addon);
  } catch (error) {
    throw new ProblemError(
      `the native addon did not load (${toProblem(error).cause.split('\n')[0]})`,
      'Install a C++ compiler and run "npm rebuild gpumem-exporter", or "npm run build" in a clone',
      'library_unusable',
    );
  }
}

/** For what can do without it: the host backend, amdgpu and the demo work where it is not built. */
export function optionalAddon(): Addon | undefined {
  return attempt(loadAddon);
}
