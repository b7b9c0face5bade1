// The cause of an OOM and its cure, in the same words everywhere. The text holds outside names.
import { ALERTS } from '../model/alert-table.ts';
import type { ClientOom } from '../model/client.ts';
import type { Evidence } from '../model/evidence.ts';
import { formatBytes } from '../model/format.ts';
import { siteCure } from '../model/leak-phrases.ts';
import type { OomCause, OomVerdict } from '../model/oom-cause.ts';
import type { OomMessage } from '../model/oom-message.ts';
import { OTHER_CONTAINERS } from '../model/owner.ts';
import { grewPhrase } from '../model/phrases.ts';
import { namedParts } from './client-words.ts';
import { blockLines, leakBlocks } from './leak-sites.ts';
import { formatSize, sizeLine } from './text-layout.ts';

interface CauseWording {
  /** The figures that show it, as one sentence with no full stop. */
  why: (evidence: Evidence) => string;
  cure: (evidence: Evidence) => string;
}

const RECORD = 'gpumem run --python -- python SCRIPT';
const IF_LOADING = 'If it was still loading its model, the model is too large.';
const unlessKnown = ({ trend }: Evidence): string =>
  trend === undefined || trend === 'unclear'
    ? ` A leak ends the same way: if the job ran for many steps first, check with ${RECORD}.`
    : '';
const TREND_WORDS: Record<string, string> = {
  level: 'was level, and ',
  rising: 'lacked more than that, and ',
  starting: 'was in its first steps, and ',
};

const CAUSES: Record<OomCause, CauseWording> = {
  leak: {
    why(evidence) {
      const { bytesPerStep, grewBytes = 0, grewSeconds = 0, site } = evidence;
      const rose = `its memory rose until the end${bytesPerStep ? `, by ${formatBytes(bytesPerStep)} a step` : ''}`;
      // Snapshots span a moment, or have no clock.
      return `${rose}: ${grewSeconds >= 1 ? `it ${grewPhrase(evidence)}` : `${site ?? 'it'} piled up ${formatBytes(grewBytes)}`}`;
    },
    cure({ outsideAllocator, mayBeLoad, leaks, site, requestedBytes = 0, capacityBytes = Infinity }) {
      if (outsideAllocator)
        return 'Look for a library or an extension that takes GPU memory by itself, and never frees it.';
      const look = siteCure(leaks ?? [{ file: site }]) ?? ALERTS.leak.cure;
      if (requestedBytes > capacityBytes) return `${look} Then make that request smaller.`;
      return `${look} A smaller batch only delays it.${mayBeLoad ? ` ${IF_LOADING}` : ''}`;
    },
  },
  neighbour: {
    why({
      neighbour,
      neighbourBytes = 0,
      neighbourGainBytes: gain = 0,
      othersBytes = 0,
      neighbourLimitBytes: share,
    }) {
      if (!neighbour)
        return `${formatBytes(othersBytes)} was held outside the job's allocator, most likely by other processes`;
      const isMore = othersBytes > 1.1 * neighbourBytes;
      return (
        `${neighbour} held ${formatBytes(neighbourBytes)}` +
        (share ? ` on a share of ${formatBytes(share)}` : '') +
        (gain > neighbourBytes / 100 ? `, and had just taken ${formatBytes(gain)} of that` : '') +
        (isMore ? ` (all others together held ${formatBytes(othersBytes)})` : '')
      );
    },
    cure: ({ neighbour }) =>
      neighbour && neighbour !== OTHER_CONTAINERS.name
        ? `Move, limit or fix ${neighbour}.`
        : 'Find them with gpumem info on the host, and move or limit them.',
  },
  fragmentation: {
    why: ({ cachedBytes, requestedBytes }) =>
      `its allocator held ${formatSize(cachedBytes)} unused, in pieces smaller than ${formatSize(requestedBytes)}`,
    cure: () =>
      'Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or pad the inputs to a few even sizes.',
  },
  limit: {
    why: ({ limitBytes, limitSource, freeBytes, capacityBytes, requestedBytes = 0 }) =>
      `it reached ${limitSource === 'pool' ? "its pool's" : 'its'} limit${limitBytes ? ` of ${formatBytes(limitBytes)}` : ''}` +
      (freeBytes && (capacityBytes || freeBytes > requestedBytes)
        ? `, while the device had ${formatBytes(freeBytes)} free`
        : ''),
    cure: (evidence) => `Raise the limit, or make the job need less.${unlessKnown(evidence)}`,
  },
  too_large: {
    why({ trend = '', capacityBytes, limitSource, requestedBytes = 0 }) {
      if (limitSource === 'kv_cache') return 'the context does not fit the KV cache';
      const device = capacityBytes ? `the device's ${formatBytes(capacityBytes)}` : 'the device has';
      if (requestedBytes > (capacityBytes ?? Infinity)) return `that one request is more than ${device}`;
      return `it ${Object.hasOwn(TREND_WORDS, trend) ? TREND_WORDS[trend] : ''}needs more than ${device}`;
    },
    cure(evidence) {
      const { limitSource, requestedBytes = 0, capacityBytes = Infinity } = evidence;
      if (limitSource === 'kv_cache')
        return 'Lower max_model_len, raise gpu_memory_utilization, or use a smaller model.';
      return `Use a smaller batch, model or context.${requestedBytes > capacityBytes ? '' : unlessKnown(evidence)}`;
    },
  },
  unknown: {
    why: ({ trend }) =>
      trend === 'unclear'
        ? 'it was still growing, and a leak, a cache, a load and one large step look alike so far'
        : 'the evidence does not say',
    cure: ({ trend }) =>
      `Next time, record the device and the allocator: ${RECORD}.${trend === 'unclear' ? ` ${IF_LOADING}` : ''}`,
  },
};

/** A newer daemon may name other causes. */
const wordsOf = (name: OomCause): CauseWording =>
  Object.hasOwn(CAUSES, name) ? CAUSES[name] : CAUSES.unknown;

/** `why` names the cause, mentions the others that hold, and has no full stop. */
export function explainOom({ cause = 'unknown', otherCauses = [], evidence = {} }: Partial<OomVerdict>): {
  why: string;
  cure: string;
} {
  const reasons = [cause, ...otherCauses].map((name) => wordsOf(name).why(evidence));
  return { why: `The cause is ${cause}: ${reasons.join('; also, ')}`, cure: wordsOf(cause).cure(evidence) };
}

/** What a message said, as a sentence with no full stop. */
export function failureSentence(message: OomMessage, place?: string, seen: Evidence = {}): string {
  const { framework, requestedBytes, freeBytes = seen.freeBytes, totalBytes = seen.capacityBytes } = message;
  const ofTotal = totalBytes === undefined ? '' : ` of ${formatBytes(totalBytes)}`;
  const when = message.freeBytes === undefined ? ' at the last sample' : '';
  return (
    `${framework} ran out of memory${place ? ` on ${place}` : ''}: ` +
    (requestedBytes === undefined
      ? 'it did not say how much it asked for'
      : `it asked for ${formatBytes(requestedBytes)}`) +
    (freeBytes === undefined ? '' : `, and ${formatBytes(freeBytes)}${ofTotal} was free${when}`) +
    (message.mayBeHost ? '. The message does not say whether it means GPU or host memory' : '')
  );
}

/** What the Python client saw at that moment, in sections. */
export function insideSections(
  oom: ClientOom | undefined,
  { breakdown = {}, evidence }: Partial<OomVerdict>,
): string[][] {
  const { frame, scopes = [], tensors = [] } = oom ?? {};
  const parts = namedParts(breakdown).map(({ name, bytes }) => sizeLine(bytes, name));
  const largest = tensors.map(({ bytes, shape, dtype, name }) =>
    sizeLine(bytes, `${dtype} [${shape.join(', ')}]${name ? `  ${name}` : ''}`),
  );
  return [
    ...leakBlocks(evidence?.processName ?? 'It', evidence?.leaks).map(blockLines),
    frame
      ? [
          `It failed at ${frame.file}:${frame.line}, in ${frame.function}`,
          ...(frame.code ? [`  ${frame.code}`] : []),
        ]
      : [],
    scopes.length > 0 ? [`Open scopes: ${scopes.join(' > ')}`] : [],
    parts.length > 0 ? ['Its memory was', ...parts] : [],
    largest.length > 0 ? ['Its largest tensors were', ...largest] : [],
  ];
}
