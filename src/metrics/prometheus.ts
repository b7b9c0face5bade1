import { type Metric, Registry } from 'prom-client';
import type { Snapshot } from '../model/snapshot.ts';
import { CATALOGUE } from './catalogue/index.ts';
import { hasSameTexts } from './catalogue/labels.ts';
import { collectFamilies, metricType, type Family, type Labels } from './catalogue/metric.ts';

const METRICS = CATALOGUE.filter((metric) => !metric.otlpOnly);
/** `# HELP` and `# TYPE`. */
const HEAD_LINES = 2;

/** A family's text, and what each of its lines stands for. */
interface Rendered {
  text: string;
  labels: Labels[];
  values: number[];
}

function format({ metric, series }: Family): Promise<string> {
  const { name, help } = metric;
  // prom-client formats each `sharedLabels` object only once. That is undocumented, so its version is pinned.
  // A scrape takes 42 ms of CPU with it, 97 ms with `labels`, and 136 ms through Gauge and Counter.
  const values = series.map(({ value, labels }) => ({ value, sharedLabels: labels }));
  const get = (): object => ({ name, help, type: metricType(metric), values });
  // A registry each time: nothing lingers, and renders that overlap cannot mix.
  const registry = new Registry();
  registry.registerMetric({ name, get } as unknown as Metric);
  return registry.getSingleMetricAsString(name);
}

/** Most series are as they were at the last scrape, and keep their lines. */
async function update({ metric, series }: Family, before: Rendered, changed: number[]): Promise<Rendered> {
  let text = await format({ metric, series: changed.map((at) => series[at]!) });
  if (changed.length < series.length) {
    const [lines, newLines] = [before.text.split('\n', HEAD_LINES + series.length), text.split('\n')];
    changed.forEach((at, index) => (lines[HEAD_LINES + at] = newLines[HEAD_LINES + index]!));
    text = lines.join('\n');
  }
  return { text, labels: series.map(({ labels }) => labels), values: series.map(({ value }) => value) };
}

const areEqual = (a: Labels, b: Labels): boolean => a === b || (hasSameTexts(a, b) && hasSameTexts(b, a));

function changedSince({ labels, values }: Rendered, { series }: Family): number[] {
  const changed: number[] = [];
  series.forEach((one, at) => {
    if (one.value !== values[at] || !areEqual(one.labels, labels[at]!)) changed.push(at);
  });
  return changed;
}

export function createPrometheusRenderer(): {
  contentType: string;
  render: (snapshot: Snapshot) => Promise<string>;
} {
  let last = new Map<Family['metric'], Rendered>();
  async function render(snapshot: Snapshot): Promise<string> {
    const rendered: typeof last = new Map();
    for (const family of collectFamilies(METRICS, snapshot)) {
      const before = last.get(family.metric) ?? { text: '', labels: [], values: [] };
      const changed = changedSince(before, family);
      const isSame = changed.length === 0 && family.series.length === before.values.length;
      rendered.set(family.metric, isSame ? before : await update(family, before, changed));
    }
    last = rendered;
    return Array.from(rendered.values(), ({ text }) => `${text}\n`).join('\n');
  }
  return { contentType: Registry.PROMETHEUS_CONTENT_TYPE, render };
}
