// What someone has to act on, the most urgent first: whose it is, where in the code, and what to do.
import { ALERTS, isAlertKind } from '../model/alert-table.ts';
import type { Evidence } from '../model/evidence.ts';
import { formatBytes, formatDuration } from '../model/format.ts';
import { siteCure, siteDetails } from '../model/leak-phrases.ts';
import type { OomVerdict } from '../model/oom-cause.ts';
import { culpritPhrase, grewPhrase, growerPhrase } from '../model/phrases.ts';
import type { Episode } from '../views/charts/chart.ts';
import { isGrave, isLevel, isOom } from '../views/charts/episodes.ts';
import { FILLED_WORDS } from '../views/growth.ts';
import { incidentWords } from '../views/incident-summary.ts';
import { explainOom } from '../views/oom-cause.ts';
import type { Lost, DeviceAddress, Report } from './report.ts';
import { capital, forecastHeadline, lostHeadline, type EpisodeSummary, type Tone } from './words.ts';

export interface Detail {
  label: string;
  text: string;
}

export interface Concern {
  tone: Tone;
  tag: string;
  headline: string;
  details: Detail[];
  /** Those that it tells, the one that it is headed by first. */
  findings: EpisodeSummary[];
}

/** For so long, an OOM stays at the top of the live page. */
export const RECENT_OOM_SECONDS = 3600;
const MAX_NAMED = 8;
const FIND_LINE = 'not known. To find it, start the job with python -m gpumem';

export const detailsOf = (texts: Record<string, string | false | undefined>): Detail[] =>
  Object.entries(texts).flatMap(([label, text]) => (text ? { label, text } : []));

function grouped<T>(items: T[], keyOf: (item: T) => string): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return [...groups.values()];
}

function listed(names: string[]): string {
  const more = names.length - MAX_NAMED;
  return names.slice(0, MAX_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

function alsoOn([first, ...others]: EpisodeSummary[]): string {
  const titles = others.map(({ device }) => device.title).filter((title) => title !== first?.device.title);
  return listed([...new Set(titles)]);
}

export function lineOf({ leaks: [leak] = [], scope }: Evidence): Record<string, string | undefined> {
  const [line, holder] = leak ? siteDetails(leak) : [];
  return { Line: line?.text ?? (scope && `in the scope "${scope}"`), 'Held by': holder?.text };
}

/** Without the line, which stands in a row of its own. */
export function oomReason(verdict: Partial<OomVerdict>): string {
  const { evidence = {} } = verdict;
  return explainOom({ ...verdict, evidence: { ...evidence, leaks: undefined, scope: undefined } }).why;
}

/** Of an episode, or of a bundle's manifest. */
export function oomFacts(
  device: DeviceAddress,
  { owner, evidence, cause, culprit }: Pick<Episode, 'owner' | 'evidence' | 'cause' | 'culprit'>,
): Record<string, string | undefined> {
  const victim = culpritPhrase({
    device,
    owner: owner === undefined ? undefined : { name: owner },
    evidence,
  });
  const asked = evidence.requestedBytes ? `, which asked for ${formatBytes(evidence.requestedBytes)}` : '';
  const blamed = { leak: 'the victim itself', neighbour: 'another process, which has no name here' };
  return {
    Victim: victim && victim + asked,
    Culprit: culprit ?? (cause === 'leak' || cause === 'neighbour' ? blamed[cause] : undefined),
  };
}

function oomConcern(findings: [EpisodeSummary, ...EpisodeSummary[]], now: number | undefined): Concern {
  const [{ device, episode, title, when }] = findings;
  const { kind, owner = 'A process', from, explainedCure, message, evidence } = episode;
  const count = device.episodes.filter((one) => isOom(one) && one.owner === episode.owner).length;
  const ago = now === undefined ? when : `${formatDuration(Math.max(0, Math.round(now - from)))} ago`;
  const again = now !== undefined && count > 1 ? ` (${count} times in the range)` : '';
  return {
    tone: 'bad',
    tag: title,
    headline: `${owner} ${kind === 'suspected_oom' ? 'probably ' : ''}ran out of memory on ${device.title}, ${ago}${again}`,
    details: detailsOf({
      Why: `${episode.cause ? oomReason(episode) : message}.`,
      Culprit: episode.culprit,
      ...lineOf(evidence),
      'Also on': alsoOn(findings),
      Cure: explainedCure ?? incidentWords(kind).advice,
    }),
    findings,
  };
}

/** A device's forecast is told by the first concern that has it. */
function growthConcern(findings: [EpisodeSummary, ...EpisodeSummary[]], shown: Set<unknown>): Concern {
  const [{ device, episode, title }] = findings;
  const { kind, owner, hasFilled } = episode;
  const evidence = findings.find((one) => one.episode.evidence.leaks)?.episode.evidence ?? episode.evidence;
  const forecast = shown.has(device) ? undefined : forecastHeadline(device);
  shown.add(device);
  const who =
    owner && growerPhrase({ device: device.place, owner: { name: owner }, evidence: episode.evidence });
  const line = lineOf(evidence);
  const grew = grewPhrase({ ...episode.evidence, leaks: undefined, scope: undefined });
  return {
    tone: 'bad',
    tag: title,
    headline:
      forecast ?? (owner ? `${owner} leaks on ${device.title}` : `${capital(device.title)} keeps growing`),
    details: detailsOf({
      Owner: who ? `${who} ${grew}` : `Not known. The device ${grew}`,
      ...line,
      Line: line.Line ?? (who && !evidence.outsideAllocator && FIND_LINE),
      'Also on': alsoOn(findings),
      Note: hasFilled && FILLED_WORDS,
      'Do now': kind === 'oom_forecast' && ALERTS.oom_forecast.cure,
      Cure: siteCure(evidence.leaks) ?? ALERTS.leak.cure,
    }),
    findings,
  };
}

function riskConcern(findings: [EpisodeSummary, ...EpisodeSummary[]]): Concern {
  const [{ episode, title, message }] = findings;
  const cure = episode.cure ?? (isAlertKind(episode.kind) && ALERTS[episode.kind].cure);
  const details = detailsOf({ 'Also on': alsoOn(findings), Cure: cure });
  return { tone: 'warn', tag: title, headline: message, details, findings };
}

function lostConcern(lost: [Lost, ...Lost[]]): Concern {
  const [{ problem }] = lost;
  return {
    tone: 'bad',
    tag: 'Down',
    headline: lostHeadline(lost),
    details: detailsOf({
      Devices: lost.length > 2 && listed(lost.map(({ title }) => title)),
      Why: problem && `${capital(problem.cause)}.`,
      Cure: `${problem?.cure ?? 'gpumem diagnose tells more'}.`,
    }),
    findings: [],
  };
}

/** One job on many devices is one concern. `now` is given for the live page, where an old OOM is none. */
export function concernsOf({ lost }: Report, findings: EpisodeSummary[], now?: number): Concern[] {
  const left = ({ device }: EpisodeSummary): number => device.timeToOomSeconds ?? Number.MAX_VALUE;
  const byOwner = ({ episode, device }: EpisodeSummary): string => episode.owner ?? `\n${device.title}`;
  const lasting = findings.filter(({ episode }) => episode.to === undefined && !isLevel(episode));
  const growing = lasting.filter(({ episode }) => isGrave(episode)).sort((a, b) => left(a) - left(b));
  const shown = new Set();
  const growth = grouped(growing, byOwner).map((group) => growthConcern(group, shown));
  const isForecast = ({ findings }: Concern): boolean => findings[0]?.episode.kind === 'oom_forecast';
  const ooms = findings
    .filter(({ episode }) => isOom(episode) && (now ?? -Infinity) - episode.from <= RECENT_OOM_SECONDS)
    .sort((a, b) => b.episode.from - a.episode.from);
  const risks = lasting.filter(({ episode }) => !isGrave(episode));
  return [
    ...grouped(lost, ({ problem }) => `${problem?.code} ${problem?.cure}`).map(lostConcern),
    ...growth.filter(isForecast),
    ...grouped(ooms, byOwner).map((group) => oomConcern(group, now)),
    ...growth.filter((one) => !isForecast(one)),
    ...grouped(risks, ({ episode }) => `${episode.kind} ${episode.owner}`).map(riskConcern),
  ];
}
