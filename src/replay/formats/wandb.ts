// The columns of Weights & Biases, from a chart's export or from its API.

type WandbColumn = { role: 'time' | 'used'; rank: number; unit: number; gpu?: string; host?: string };

/** Beside it stand `__MIN` and `__MAX`, which are the band around the chart's line. */
const BYTES = /^(?:(.+) - )?(?:system[./])?gpu\.(process\.)?(\d+)\.memoryAllocatedBytes(?:\/l:(.+))?$/i;
const SECONDS = /^(Relative Time \(Process\)|_runtime)$/i;
/** Above that of any other name. */
const RANK = 20;

/** The memory of a `process` is the whole device's too, but is logged only while the run is on it. */
export function wandbMeaning(name: string): WandbColumn | undefined {
  if (SECONDS.test(name)) return { role: 'time', rank: 2, unit: 1 };
  if (!/\.memoryAllocatedBytes/i.test(name) || /__M(IN|AX)$/i.test(name)) return undefined;
  const [, run, process, gpu, node] = BYTES.exec(name) ?? [];
  const host = [run, node].filter(Boolean).join(' ') || undefined;
  return gpu ? { role: 'used', rank: process ? RANK - 1 : RANK, unit: 1, gpu, host } : undefined;
}

/** Its other charts of GPU memory are percentages. */
export const isWandbPercent = (name: string): boolean =>
  /system[./]gpu\.(process\.)?\d+\.memory(Allocated)?$/.test(name);
