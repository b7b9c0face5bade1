// --exit-after-down: no retry gives a container its device access back, but a new container has it.
import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration } from '../model/format.ts';
import type { Log } from '../model/log.ts';
import type { BackendHealth } from '../model/snapshot.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';

const LONGEST_TICK_SECONDS = 15;
const TICKS_PER_LIMIT = 20;

/** Host memory can always be read, so it counts only where it is all that is asked for. */
function judged(backends: BackendHealth[]): BackendHealth[] {
  const gpus = backends.filter(({ backend }) => backend !== 'host');
  return gpus.length > 0 ? gpus : backends;
}

/** Resolves once no GPU could be read for `limitSeconds`. The clock stands still while that is unknown, as in a pause. */
export async function whenDownTooLong(
  limitSeconds: number,
  pipeline: Pick<Pipeline, 'health'>,
  log: Log,
  signal: AbortSignal,
): Promise<void> {
  const tickSeconds = Math.min(LONGEST_TICK_SECONDS, limitSeconds / TICKS_PER_LIMIT);
  // Ticks are counted rather than time, so that a machine that slept is not taken for one that was down.
  for (let downTicks = 0; !signal.aborted; await sleep(tickSeconds * 1000)) {
    const backends = judged(pipeline.health());
    if (backends.some(({ up }) => up)) downTicks = 0;
    if (!backends.every(({ up }) => up === false) || downTicks++ * tickSeconds < limitSeconds) continue;
    const causes = backends.flatMap(({ problem }) => problem?.cause ?? []).join('; ');
    const limit = formatDuration(limitSeconds);
    return log.error({}, `exiting, as no GPU could be read for ${limit} (--exit-after-down): ${causes}`);
  }
}
