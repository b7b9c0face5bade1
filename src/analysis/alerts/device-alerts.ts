// Runs the rules on one device, and makes an event of each firing and each clearing.
import { ActiveAlerts } from '../../model/active-alerts.ts';
import type { AlertKind } from '../../model/alert-table.ts';
import { alertKey, type Alert, type ClearReason, type DeviceEvent } from '../../model/alert.ts';
import { deviceRef, type DeviceRef } from '../../model/device.ts';
import type { AnalysisOptions } from '../options.ts';
import { RULES, type Rule, type Situation } from './rules.ts';

const isLocated = ({ evidence: { leaks = [] } }: Alert): boolean =>
  leaks.some(({ file, holder }) => file ?? holder);

export class DeviceAlerts {
  readonly active = new ActiveAlerts();
  private rules: { alert: AlertKind; rule: Rule }[];
  /** The last process that each alert named. A verdict on its owner may outlast it. */
  private readonly lastPids = new Map<string, number>();
  /** The leaks that fired with no line or holder, and have had none since. */
  private readonly unlocated = new Set<string>();

  constructor(
    private readonly options: AnalysisOptions,
    private readonly emit: (event: DeviceEvent) => void,
  ) {
    this.rules = this.newRules();
  }

  /** `whyCleared` may know more than that the condition has ended. */
  update(
    time: number,
    identity: DeviceRef,
    situation: Situation | undefined,
    whyCleared: (alert: Alert, pid?: number) => ClearReason | undefined,
  ): void {
    const holding = situation ? this.judge(time, identity, situation) : [];
    if (holding.length === 0 && this.active.size === 0) return;
    if (!situation) this.rules = this.newRules();
    const { fired, cleared } = this.active.update(holding);
    for (const alert of cleared) {
      const pid = this.lastPids.get(alertKey(alert));
      const reason = whyCleared(alert, pid);
      this.lastPids.delete(alertKey(alert));
      this.unlocated.delete(alertKey(alert));
      this.emit({
        event: 'alert_cleared',
        time,
        ...alert,
        reason,
        evidence: reason === 'process_left' ? { pid } : {},
      });
    }
    for (const alert of holding)
      if (alert.evidence.pid !== undefined) this.lastPids.set(alertKey(alert), alert.evidence.pid);
    for (const { alert, device, owner, evidence } of fired)
      this.emit({ event: 'alert_fired', time, alert, device, owner, evidence });
    for (const one of fired) if (one.alert === 'leak' && !isLocated(one)) this.unlocated.add(alertKey(one));
    for (const one of holding.filter(isLocated)) {
      const { device, owner, evidence } = one;
      if (this.unlocated.delete(alertKey(one)))
        this.emit({ event: 'leak_located', time, device, owner, evidence });
    }
  }

  private judge(time: number, identity: DeviceRef, situation: Situation): Alert[] {
    const active = this.active.all;
    const holding: Alert[] = [];
    this.rules.forEach(({ alert, rule }) => {
      const own = active.length > 0 ? active.filter((one) => one.alert === alert) : active;
      rule(situation, own)?.forEach((breach) =>
        holding.push({ alert, device: deviceRef(identity), ...breach, since: time }),
      );
    });
    return holding;
  }

  private newRules(): { alert: AlertKind; rule: Rule }[] {
    return Object.entries(RULES).map(([alert, newRule]) => ({
      alert: alert as AlertKind,
      rule: newRule(this.options),
    }));
  }
}
