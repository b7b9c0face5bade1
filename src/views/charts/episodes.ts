// Alerts and OOMs as stretches of time, and what they are called.
import { ALERT_KINDS, ALERTS, isAlertKind, type AlertKind } from '../../model/alert-table.ts';
import { alertKey, type Alert, type DeviceEvent, type Worded } from '../../model/alert.ts';
import { deviceKey, type DeviceRef } from '../../model/device.ts';
import type { Facts } from '../../model/evidence.ts';
import { explainOom } from '../oom-cause.ts';
import type { Episode } from './chart.ts';
import { CRITICAL, WARNING, type Colour } from './palette.ts';

interface Look {
  title: string;
  colour: Colour;
  letter: string;
}

/** The gravest first. */
export const KINDS: Record<Episode['kind'], Look> = {
  confirmed_oom: { title: 'OOM', colour: CRITICAL, letter: 'X' },
  suspected_oom: { title: 'Suspected OOM', colour: CRITICAL, letter: 'X' },
  ...(Object.fromEntries(
    ALERT_KINDS.map((alert) => {
      const { title, letter, nature } = ALERTS[alert];
      return [alert, { title, letter, colour: nature === 'growth' ? CRITICAL : WARNING }];
    }),
  ) as Record<AlertKind, Look>),
};

/** 0 is the gravest. */
export const rankOf = ({ kind }: Pick<Episode, 'kind'>): number => Object.keys(KINDS).indexOf(kind);

export const isGrave = ({ kind }: Episode): boolean => KINDS[kind].colour === CRITICAL;

export const isOom = ({ kind }: Episode): boolean => !isAlertKind(kind);

export const isLevel = ({ kind }: Episode): boolean => isAlertKind(kind) && ALERTS[kind].nature === 'level';

/** Of one device, oldest first. One that is `active` has its present figures, and any other those of its firing. */
export function episodesOf(
  device: DeviceRef,
  events: Worded<DeviceEvent>[],
  active: Worded<Alert>[] = [],
): Episode[] {
  const isHere = (one: Facts): boolean => deviceKey(one.device) === deviceKey(device);
  const episodes: Episode[] = [];
  const open = new Map<string, Episode>();
  for (const one of events.filter(isHere)) {
    const { event, alert, certainty, time, owner, message, cure, evidence } = one;
    const begun = { from: time, owner: owner?.name, message, cure, evidence, hasFilled: evidence.warmingUp };
    const located = event === 'leak_located' && open.get(alertKey({ ...one, alert: 'leak' }));
    if (located) Object.assign(located, { message, cure, evidence });
    if (event === 'oom')
      episodes.push({
        kind: certainty === 'confirmed' ? 'confirmed_oom' : 'suspected_oom',
        ...begun,
        to: time,
        explainedCure: one.cause && explainOom(one).cure,
        cause: one.cause,
        otherCauses: one.otherCauses,
        culprit: one.culprit,
      });
    if (!isAlertKind(alert)) continue;
    const before = open.get(alertKey(one));
    if (before) episodes.push({ ...before, to: time });
    if (event === 'alert_fired') open.set(alertKey(one), { kind: alert, ...begun });
    else open.delete(alertKey(one));
  }
  for (const one of active.filter((alert) => isHere(alert) && isAlertKind(alert.alert)))
    open.set(alertKey(one), {
      kind: one.alert,
      from: one.since,
      owner: one.owner?.name,
      message: one.message,
      cure: one.cure,
      evidence: one.evidence,
      hasFilled: one.evidence.warmingUp,
    });
  return [...episodes, ...open.values()].sort((a, b) => a.from - b.from);
}
