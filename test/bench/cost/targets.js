import { CHART_LIMIT_MIB } from './largest.js';

/** Each target whose figures were measured, as `[what, figure, limit]`. */
export function targets(results) {
  const { 640: medium, 6400: large, 'peer 640': mediumPeer } = results;
  return [
    ...['64', 'h100', 'deployed'].flatMap((name) => {
      const share = (figure) => results[name]?.[figure] / results[`peer ${name}`]?.[figure];
      return [
        [`${name}: CPU, of the peer's`, share('cpuPercent'), 0.1],
        [`${name}: scrape time, of the peer's`, share('scrapeMs'), 0.2],
        [`${name}: time of an unforeseen scrape, of the peer's`, share('unforeseenMs'), 0.2],
        [`${name}: private memory, of the peer's`, share('privateMiB'), 1.3],
      ];
    }),
    ["640: CPU, of the peer's", medium?.cpuPercent / mediumPeer?.cpuPercent, 0.06],
    ['640: private MiB', medium?.privateMiB, 64],
    ["6400: CPU, of 640's", large?.cpuPercent / medium?.cpuPercent, 10],
    ["6400: private memory, of 640's", large?.privateMiB / medium?.privateMiB, 10],
    // On each GPU, 100 processes with three series each and 100 workloads with seven, and the devices' own.
    ['6400: series', large?.series, 8 * 1000 + 300],
    ['slow-lists: per cent of wall time in the driver', results['slow-lists']?.driverPercent, 2],
    ['otlp-history: private MiB', results['otlp-history']?.privateMiB, 64],
    // The rest is for four more probes while GPUs fail, and for what a real driver takes in each.
    ["largest: peak MiB, of the chart's limit", results.largest?.peakMiB / CHART_LIMIT_MIB, 0.85],
    ['start to the first good scrape, ms', results.start?.startMs, 500],
    ['gpumem info, ms', results.start?.infoMs, 500],
  ].filter(([, figure]) => Number.isFinite(figure));
}
