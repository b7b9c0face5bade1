// What a report says, in every format.
import { formatBytes, formatDuration, formatRate } from '../model/format.ts';
import { grewPhrase } from '../model/phrases.ts';
import { timeLabel } from '../views/charts/axes.ts';
import { peakOf, type Episode } from '../views/charts/chart.ts';
import { isGrave, isLevel, isOom, KINDS, rankOf } from '../views/charts/episodes.ts';
import type { Profile } from '../views/charts/profile.ts';
import { FILLED_WORDS, WARMING_UP, warmUpWords } from '../views/growth.ts';
import { incidentWords } from '../views/incident-summary.ts';
import type { DeviceReport, Lost, Report } from './report.ts';

export type Tone = 'bad' | 'warn' | 'good' | 'plain';

export interface EpisodeSummary {
  tone: Tone;
  title: string;
  device: DeviceReport;
  /** The latest of its kind. */
  episode: Episode;
  message: string;
  when: string;
}

export interface Verdict {
  tone: Tone;
  headline: string;
  detail: string;
}

export const DEMO_NOTICE = 'Demo: these figures are made up';
export const PROFILES_TITLE = 'Inside the processes, at the end';
export const ALLOCATORS_TITLE = 'Allocated against reserved';
export const AS_OF_FIRING = 'with current figures, or those of the firing if it has ended';
const PAUSED: Verdict = {
  tone: 'warn',
  headline: 'Sampling is paused',
  detail:
    'The driver is released while the pause file exists, so nothing is known of the present. Remove the file to resume.',
};
export const HOW_TO_READ =
  'Each step is drawn at its highest, and is paler above its lowest. Blank means no samples. ' +
  '"Other" is what no listed owner accounts for: the driver, smaller or hidden workloads, and peaks between two readings.';

export const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

function whenText({ from, to, isCutOff }: Episode, count: number, report: Report, end: string): string {
  const at = (time: number): string =>
    timeLabel(time, report.clock, report.to - Math.min(from, report.from) > 20 * 3600);
  const start = report.clock.kind === 'elapsed' && from < report.from ? 'the start' : at(from);
  const span =
    to === undefined
      ? `from ${start} to ${end}`
      : to === from
        ? `at ${start}`
        : `from ${start} to ${at(to)}${isCutOff ? ', when the readings stopped' : ''}`;
  return count > 1 ? `${count} times, latest ${span}` : span;
}

/** It was judged, and nothing on it grows, has leaked or has run out. */
const isFlat = (
  { growthBytesPerSecond, warmingUp, isClimbing, episodes }: DeviceReport,
  { judged }: Report,
): boolean => judged && growthBytesPerSecond === 0 && !warmingUp && !isClimbing && !episodes.some(isGrave);

/** A forecast that has ended is not told again, since it would be read as one that holds. */
function messageOf(episode: Episode, device: DeviceReport, report: Report): string {
  const { kind, to, owner = 'it', evidence, message } = episode;
  if (kind === 'oom_forecast' && to !== undefined)
    return `${capital(scarceThing(device, evidence.limitBytes))} was running out: ${owner} ${grewPhrase(evidence)}`;
  const { usedBytes = NaN, capacityBytes = NaN, thresholdPercent = NaN } = evidence;
  const percent = (100 * usedBytes) / capacityBytes;
  // As just after an OOM.
  if (isLevel(episode) && to === undefined && percent < thresholdPercent)
    return `${capital(device.title)} is back under ${thresholdPercent}%, at ${Math.floor(percent)}%, and the alert has yet to clear`;
  return (
    message +
    (isLevel(episode) && to === undefined && isFlat(device, report) ? '. No leak is seen on it' : '')
  );
}

const scarceThing = ({ title }: DeviceReport, limitBytes: number | undefined): string =>
  limitBytes === undefined ? title : `a limit of ${formatBytes(limitBytes)} on ${title}`;

export function forecastHeadline(device: DeviceReport): string | undefined {
  const { timeToOomSeconds: left, forecastLimitBytes: limit, isHost } = device;
  if (left === undefined) return undefined;
  const what = isHost || limit !== undefined ? '' : ' of memory';
  return `${capital(scarceThing(device, limit))} runs out${what} in about ${formatDuration(left)}`;
}

export function lostHeadline([first, ...more]: Lost[]): string {
  const others = more.length > 1 ? `${more.length} more` : more[0]?.title;
  return `${capital(first?.title ?? '')} ${others ? `and ${others} do` : 'does'} not answer`;
}

/** The gravest first. What came back again and again is told once. `end` is what the last moment is called. */
export function findingsOf(report: Report, end = 'the end'): EpisodeSummary[] {
  const findings = report.devices.flatMap((device) => {
    const groups = new Map<string, { episode: Episode; count: number }>();
    for (const episode of device.episodes) {
      const key = `${episode.kind} ${episode.owner}`;
      groups.set(key, { episode, count: (groups.get(key)?.count ?? 0) + 1 });
    }
    return [...groups.values()].map(({ episode, count }): EpisodeSummary => ({
      tone: isGrave(episode) ? 'bad' : 'warn',
      title: KINDS[episode.kind].title,
      device,
      episode,
      message: messageOf(episode, device, report),
      when: whenText(episode, count, report, end),
    }));
  });
  return findings.sort((a, b) => rankOf(a.episode) - rankOf(b.episode));
}

/** Of the first line or scope that the Python client marks. */
function leakSource(profiles: Profile[]): string | undefined {
  for (const { title, scopes, isResident, site } of profiles) {
    if (site) return `In ${title}, ${site}.`;
    const scope = scopes.find(({ isLeaking }) => isLeaking);
    if (scope && isResident)
      return `The resident memory of ${title} grows in the scope "${scope.name}", though the cause may lie elsewhere.`;
    if (scope) return `The scope "${scope.name}" in ${title} keeps memory call after call.`;
  }
  return undefined;
}

/** Where nothing was found. It is green only if everything was judged. */
function quietVerdict(report: Report): Verdict {
  const { devices, judged, neededSeconds } = report;
  const span = formatDuration(report.to - report.from);
  const [young, ...more] = devices
    .filter(({ warmingUp }) => warmingUp)
    .sort((a, b) => (b.measuredBytesPerSecond ?? 0) - (a.measuredBytesPerSecond ?? 0));
  const others = more.length > 0 ? ` and ${more.length} more` : '';
  const rate = young ? `${capital(young.title)}: ${warmUpWords(young)}. ` : '';
  const needs = `${rate}A leak takes about ${formatDuration(neededSeconds)} of regular samples to show, with the warm-up.`;
  if (!judged) return { tone: 'plain', headline: 'Too short to judge a leak', detail: needs };
  if (young)
    return {
      tone: 'plain',
      headline: `${capital(young.title)}${others} ${others ? 'are' : 'is'} still ${WARMING_UP}`,
      detail: `${needs} Nothing else grew steadily over ${span}.`,
    };
  const full = devices.filter(({ episodes }) => episodes.some(isLevel));
  const healthy =
    full.length > 0 && full.every((device) => isFlat(device, report))
      ? ' Full and flat is healthy: many frameworks reserve most of the memory when they start.'
      : '';
  return { tone: 'good', headline: 'No leak found', detail: `Nothing grew steadily over ${span}.${healthy}` };
}

function memoryVerdict(report: Report): Verdict {
  const grave = findingsOf(report).filter(({ tone }) => tone === 'bad');
  const lasting = grave.filter(({ episode }) => episode.to === undefined);
  const left = ({ device }: EpisodeSummary): number => device.timeToOomSeconds ?? Number.MAX_VALUE;
  const incident = grave.find(({ episode }) => episode.from === report.oomTime && isOom(episode));
  const worst = incident ?? lasting.toSorted((a, b) => left(a) - left(b))[0] ?? grave[0];
  if (worst) {
    const { device, episode, when, title } = worst;
    const rate = device.growthBytesPerSecond;
    const isLasting = episode.to === undefined;
    const others = new Set(grave.map((one) => one.device)).size - 1;
    const headline = (isLasting && forecastHeadline(device)) || `${title} on ${device.title}, ${when}`;
    const isRetold = isLasting && rate && !episode.hasFilled;
    const suspects = report.profiles.filter(({ owner }) => (episode.owner ?? owner) === owner);
    const sentences = [
      isRetold
        ? `At the end it grows by ${formatRate(rate)}${episode.owner ? `, led by ${episode.owner}` : ''}.`
        : `${episode.message}.`,
      episode.hasFilled && FILLED_WORDS,
      // An alert's own sentence has its line.
      (isRetold || !episode.cure || !suspects[0]?.site) && leakSource(suspects),
      episode.explainedCure ?? episode.cure ?? incidentWords(episode.kind).advice,
      others > 0 && `${others} more ${others === 1 ? 'device has a finding' : 'devices have findings'} too.`,
    ];
    return { tone: 'bad', headline, detail: sentences.filter(Boolean).join(' ') };
  }
  const source = leakSource(report.profiles);
  const keeper = report.profiles.some(({ site }) => site) ? 'program' : 'scope';
  if (source)
    return { tone: 'warn', headline: `A ${keeper} keeps memory, but no alert has fired`, detail: source };
  if (report.devices.every(({ slices }) => slices.length === 0))
    return {
      tone: 'warn',
      headline: 'No samples',
      detail: 'No device gave a reading of its memory in this time.',
    };
  return quietVerdict(report);
}

/** The one thing to know. A device that cannot be read is never called healthy. */
export function verdictOf(report: Report): Verdict {
  const { tone, headline, detail } = memoryVerdict(report);
  if (report.paused) return PAUSED;
  if (report.lost.length === 0) return { tone, headline, detail };
  const lost = lostHeadline(report.lost);
  return tone === 'bad'
    ? { tone, headline: `${lost}. ${headline}`, detail }
    : {
        tone: 'bad',
        headline: lost,
        detail: `gpumem diagnose tells more. In what was read: ${headline}. ${detail}`,
      };
}

export function spanText({ from, to, clock }: Report): string {
  const length = formatDuration(to - from);
  if (clock.kind === 'elapsed') return `${length}, counted from the start of the log`;
  const isSameDay = Math.floor(from / 86400) === Math.floor(to / 86400);
  return `${timeLabel(from, clock)} to ${timeLabel(to, clock, !isSameDay)}${clock.kind === 'utc' ? ' UTC' : ''} (${length})`;
}

export function figuresOf(device: DeviceReport, lastWord = 'last'): string[] {
  const { slices, capacityBytes, limitBytes, growthBytesPerSecond: rate } = device;
  const [peak, last] = [peakOf(slices), slices.at(-1)];
  if (!peak || !last) return ['no samples'];
  const share = capacityBytes
    ? ` of ${formatBytes(capacityBytes)} (${Math.floor((100 * peak.highBytes) / capacityBytes)}%)`
    : '';
  return [
    `peak ${formatBytes(peak.highBytes)}${share}`,
    device.silence ?? `${lastWord} ${formatBytes(device.usedBytes ?? last.highBytes)}`,
    rate ? `growing ${formatRate(rate)}` : (warmUpWords(device) ?? ''),
    limitBytes ? `limit ${formatBytes(limitBytes)}` : '',
  ].filter(Boolean);
}

export const leftOut = (shown: number, all: number, what: string): string =>
  shown < all ? `${shown} of ${all} ${what}: those that matter most. Choose a device to see any other.` : '';
