// What is urgent, at the top of a page, and the other findings further down.
import { isChosen } from '../../model/device-choice.ts';
import { isGrave, isOom } from '../../views/charts/episodes.ts';
import { concernsOf, type Concern } from '../concerns.ts';
import { chosenNames, queryOf, withDevice, withZoom } from '../view.ts';
import { findingsOf, leftOut, verdictOf, type EpisodeSummary, type Verdict } from '../words.ts';
import { chartId, MAX, type Page } from './layout.ts';
import { aside, detailList, h, tag, type Content, type Markup } from './markup.ts';

/** On each side of the moment that a link goes to. A file has no finer history, and so takes a share of its time. */
const AROUND = { seconds: 300, share: 1 / 12 };

function momentLink(page: Page, { device, episode }: EpisodeSummary, text: string): Markup {
  const { kind, view, report, featured, others } = page;
  const margin = kind === 'file' ? AROUND.share * (report.to - report.from) : AROUND.seconds;
  const zoomed = withZoom(view, { from: episode.from - margin, to: episode.from + margin });
  const isCharted = featured.includes(device) || others.includes(device);
  const query = queryOf(isCharted ? zoomed : withDevice(zoomed, device.place));
  return h`<a href="${query}#${chartId(device)}" data-moment="${episode.from}">${text}</a>`;
}

function incidentLink({ root, story }: Page, findings: EpisodeSummary[]): Content {
  const id = findings.find(({ episode }) => episode.incident)?.episode.incident;
  return id && id !== story?.id && h`<a href="${root}incidents/${id}">Incident</a>`;
}

function concernCard(
  page: Page,
  { tone, tag: title, headline, details, findings }: Concern,
  id: string,
): Markup {
  const [first] = findings;
  const links = first && [momentLink(page, first, 'When it fired'), incidentLink(page, findings)];
  return h`<section class="verdict ${tone}" id="${id}"><header><h2>${tag(tone, title)} ${headline}</h2><nav>${links}</nav></header>${detailList(details)}</section>`;
}

const verdictCard = ({ tone, headline, detail }: Verdict, id: string, more?: Content): Markup =>
  h`<section class="verdict ${tone}" id="${id}"${id === 'silence' && h` role="alert"`}><h2>${headline}</h2><p>${detail}</p>${more}</section>`;

/** Where the address names what is not there. */
function unknownChoice({ view, choices, report }: Page): Markup | undefined {
  const names = chosenNames(view);
  const list = (links: Markup[]): Markup => h`<nav>${links}</nav>`;
  if (choices.devices.length > 0 && !choices.devices.some(({ place }) => isChosen(place, names)))
    return verdictCard(
      { tone: 'warn', headline: `There is no device "${names.join()}"`, detail: 'These are known:' },
      'unknown',
      list(
        choices.devices.map(
          ({ title, place }) => h`<a href="${queryOf(withDevice(view, place))}">${title}</a>`,
        ),
      ),
    );
  if (view.owner === undefined || report.devices.length > 0) return undefined;
  const headline = `No owner "${view.owner}" held memory${names.length > 0 ? ' on this device' : ''} in this time`;
  return verdictCard(
    { tone: 'plain', headline, detail: 'Choose a longer range, or another owner:' },
    'unknown',
    list(choices.owners.map((owner) => h`<a href="${queryOf({ ...view, owner })}">${owner}</a>`)),
  );
}

/** Where no concern is grave. What is over must not lead a live page. */
function calmVerdict({ report, isLive }: Page, findings: EpisodeSummary[]): Verdict {
  const over = findings.filter(({ episode }) => isGrave(episode));
  const [last] = over.sort((a, b) => (b.episode.to ?? 0) - (a.episode.to ?? 0));
  if (!isLive || !last) return verdictOf(report);
  const detail = `The last grave finding was: ${last.title} on ${last.device.title}, ${last.when}.`;
  return { tone: 'plain', headline: 'No leak or forecast is active', detail };
}

function silenceCard({ failure, isStale, isLive, report }: Page): Markup | undefined {
  if (isStale && failure === undefined)
    return verdictCard(
      { tone: 'plain', headline: 'Catching up', detail: 'The figures below are old.' },
      'stale',
    );
  if (failure === undefined) return report.paused ? verdictCard(verdictOf(report), 'silence') : undefined;
  const detail = isLive
    ? 'Nothing below is current, and nothing is known of the present. The page keeps asking.'
    : 'The page shows only what it already had.';
  return verdictCard(
    { tone: 'bad', headline: 'gpumem does not answer', detail: `${failure}. ${detail}` },
    'silence',
  );
}

function findingRows(page: Page, title: string, remark: string, findings: EpisodeSummary[]): Content {
  const rows = findings.slice(0, MAX.findings).map((one) => {
    const { tone, title, message, when, episode, device } = one;
    const id = `${chartId(device)}-${episode.kind}-${episode.from}`;
    return h`<li id="${id}">${tag(episode.to === undefined ? tone : 'plain', title)}<span>${message}.</span><small>${momentLink(page, one, when)} ${incidentLink(page, [one])}</small></li>`;
  });
  const more = aside(leftOut(rows.length, findings.length, 'findings'));
  return (
    rows.length > 0 &&
    h`<section id="${title.toLowerCase().replaceAll(' ', '-')}"><h2>${title} <small>${remark}</small></h2><ul class="card findings">${rows}</ul>${more}</section>`
  );
}

/** No finding is told in both. */
export function findingSections(page: Page): { lead: Content; rest: Content } {
  const { report, isLive, story, heldSeconds = 0 } = page;
  const findings = findingsOf(report, isLive ? 'now' : 'the end');
  const own = findings.filter(({ episode }) => isOom(episode) && episode.from === story?.time);
  const all = story
    ? [{ ...story.lead, findings: own }]
    : concernsOf(report, findings, isLive ? report.to + heldSeconds : undefined);
  const concerns = all.slice(0, MAX.concerns);
  const [silence, unknown] = [silenceCard(page), unknownChoice(page)];
  const isCalm = !silence && !unknown && !story && !concerns.some(({ tone }) => tone === 'bad');
  const calm = isCalm && calmVerdict(page, findings);
  const verdict = calm && verdictCard(calm, 'verdict');
  const isVerdictFirst = calm && calm.tone === 'bad';
  const shown = new Set(concerns.flatMap((one) => one.findings));
  const lasts = ({ episode }: EpisodeSummary): boolean => episode.to === undefined;
  const isOver = (one: EpisodeSummary, kind: string): boolean => lasts(one) && one.episode.kind === kind;
  // Both thresholds would give the same figures.
  const critical = new Set(
    findings.filter((one) => isOver(one, 'memory_critical')).map(({ device }) => device),
  );
  const rest = findings.filter(
    (one) => !shown.has(one) && !(isOver(one, 'memory_warning') && critical.has(one.device)),
  );
  const shownNotes = new Set(story ? [] : report.lost.map(({ note }) => note));
  const notes = report.notes.filter((note) => !shownNotes.has(note)).map((note) => h`<li>${note}.</li>`);
  const { zoom } = page;
  if (zoom && page.rows.length > 0 && (zoom.to <= report.from || zoom.from >= report.to))
    notes.unshift(
      h`<li>There are no samples in the zoomed time. <a href="${queryOf(withZoom(page.view))}">Reset the zoom</a>.</li>`,
    );
  const more = all.length - concerns.length;
  return {
    lead: h`<div id="lead">${silence}${unknown}${isVerdictFirst && verdict}
${concerns.map((one, at) => concernCard(page, one, `concern-${at}`))}${!isVerdictFirst && verdict}
${aside(more > 0 ? `${more} more that need attention are listed below the chart.` : '')}
${notes.length > 0 && h`<ul class="notes">${notes}</ul>`}</div>`,
    rest: [
      findingRows(page, 'Other alerts', isLive ? 'active now' : 'active at the end', rest.filter(lasts)),
      findingRows(
        page,
        'Earlier',
        'with the figures of the moment each fired',
        rest.filter((one) => !lasts(one)),
      ),
    ],
  };
}
