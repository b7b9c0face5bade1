// The probe collects its own garbage. Left to itself, V8 makes no full collection for days, and it grows 0.8 MiB a day.
import { optionalAddon } from '../system/addon.ts';

const COLLECT_EVERY_SAMPLES = 1000;
const FIRST_COLLECTION = 30;
const SCAVENGE_EVERY_SAMPLES = 4;
/** Its `gc` takes any options as a call for a minor collection, and it gains nothing from frequent ones. */
const IS_NODE_20 = process.versions.node.startsWith('20.');

export function collectIfDue(samples: number): void {
  if (samples % COLLECT_EVERY_SAMPLES === FIRST_COLLECTION) {
    if (IS_NODE_20) globalThis.gc?.();
    else globalThis.gc?.({ type: 'major', flavor: 'last-resort' });
    optionalAddon()?.trimHeap();
  } else if (!IS_NODE_20 && samples % SCAVENGE_EVERY_SAMPLES === 0) {
    // A young generation that is left to fill takes 1 MiB more.
    globalThis.gc?.({ type: 'minor' });
  }
}
