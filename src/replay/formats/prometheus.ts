// The series of a Prometheus query: {"metric": {labels}, "values": [[seconds, "value"], ...]}.
import { MiB } from '../../model/format.ts';
import { ProblemError } from '../../model/problem.ts';
import type { InputOptions, RowLabels } from '../../model/recording.ts';
import { NO_READING, quote, type LogInfo, type RowSink } from './log-info.ts';
import { inferUnit, MAX_BYTES } from './amounts.ts';
import { splitColumnsOption } from './layout.ts';
import { Sorter, type Field } from './sorter.ts';

type ScrapedLabels = Partial<Record<string, string>>;

const KNOWN: [RegExp, Field, number][] = [
  [/^(gpumem_(device|workload|process)|nvidia_smi)_memory_used_bytes$/, 'usedBytes', 1],
  [/^(gpumem_device|nvidia_smi)_memory_total_bytes$/, 'totalBytes', 1],
  [/^(gpumem_device|nvidia_smi)_memory_free_bytes$/, 'freeBytes', 1],
  [/^gpumem_(device|workload|process)_memory_peak_bytes$/, 'peakBytes', 1],
  [/^DCGM_FI_DEV_FB_USED$/, 'usedBytes', MiB],
  [/^DCGM_FI_DEV_FB_TOTAL$/, 'totalBytes', MiB],
  [/^DCGM_FI_DEV_FB_FREE$/, 'freeBytes', MiB],
];
const IDENTIFYING =
  /^(__name__|gpu|uuid|UUID|mig|GPU_I_ID|Hostname|hostname|node|instance|job|pid|name|owner)$/;

function rowLabels(labels: ScrapedLabels): RowLabels {
  const uuid = labels.uuid ?? labels.UUID;
  const pid = /^\d{1,10}$/.test(labels.pid ?? '') ? Number(labels.pid) : undefined;
  // After `sum by (pod)`, the labels that are left are all that tells two series apart.
  const others = Object.entries(labels).filter(([name]) => !uuid && !labels.owner && !IDENTIFYING.test(name));
  const gpu = [labels.gpu, ...(labels.gpu && labels.__name__ ? [] : others.map((pair) => pair.join('=')))];
  return {
    gpu: gpu.filter(Boolean).join(',') || undefined,
    uuid,
    mig: labels.mig ?? labels.GPU_I_ID,
    host: labels.Hostname ?? labels.hostname ?? labels.node ?? labels.instance,
    pid,
    name: pid === undefined ? undefined : labels.name,
    owner: labels.__name__?.startsWith('DCGM') ? undefined : labels.owner,
  };
}

export class PrometheusReader {
  private readonly sorter = new Sorter();
  /** Tracks that came with no unit, and their largest value. */
  private readonly bare = new Set<number>();
  private largest = 0;
  private hasUsed = false;
  private stranger: string | undefined;

  constructor(
    private readonly options: InputOptions,
    private readonly logInfo: LogInfo,
  ) {
    logInfo.format = 'Prometheus JSON';
    logInfo.isPartial = true;
  }

  add({ metric, values, value }: Record<string, unknown>): void {
    const labels: ScrapedLabels = Object.fromEntries(
      Object.entries(metric ?? {}).filter(([, text]) => typeof text === 'string' && text !== ''),
    );
    const points: unknown[] = Array.isArray(values) ? values : [value];
    const name = labels.__name__;
    const isUsed = !name || splitColumnsOption(this.options.columns).pairs.includes(`used=${name}`);
    const [, field = isUsed && 'usedBytes', unit] = KNOWN.find(([pattern]) => pattern.test(name ?? '')) ?? [];
    if (field !== 'usedBytes') this.stranger ??= name;
    if (!field) return this.logInfo.skip('a metric that is not memory in use', undefined, points.length);
    this.hasUsed ||= field === 'usedBytes';
    const track = this.sorter.track(rowLabels(labels), field);
    this.logInfo.describe(rowLabels(labels), labels.modelName ?? labels.model);
    // Arithmetic drops a metric's name, so a name is proof of the unit.
    if (!unit) this.bare.add(track);
    for (const point of points) {
      const [time, text] = Array.isArray(point) ? (point as unknown[]) : [];
      const amount = text === '' || text === null ? NaN : Number(text) * (unit ?? 1);
      if (typeof time !== 'number' || !(Math.abs(time) < 1e11 && amount >= 0 && amount < MAX_BYTES)) {
        this.logInfo.skip(NO_READING);
        continue;
      }
      if (!unit) this.largest = Math.max(this.largest, amount);
      this.sorter.add(track, time, amount);
    }
  }

  end(sink: RowSink): void {
    const { bare, stranger = '' } = this;
    if (!this.hasUsed) {
      throw new ProblemError(
        `it has no metric of used memory, only such as ${quote(stranger)}`,
        'Query gpumem_device_memory_used_bytes or DCGM_FI_DEV_FB_USED, or give --columns used=METRIC',
      );
    }
    const unit =
      bare.size === 0 ? 1 : (this.options.unitBytes ?? inferUnit(this.largest, 'the result', this.logInfo));
    this.sorter.drain(sink, (track) => (bare.has(track) ? unit : 1));
  }
}
