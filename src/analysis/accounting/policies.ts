// Which policy holds for each owner on one device.
import type { Owner } from '../../model/owner.ts';
import { policyFor, type Policy, type Terms } from '../../model/policy.ts';
import type { ProcessList } from '../../model/reading.ts';
import type { Holders } from '../holders/holders.ts';
import type { AnalysisOptions } from '../options.ts';

export class OwnerTerms {
  /** Those that were last applied, and what they gave. */
  private policies: Policy[] = [];
  private readonly byName = new Map<string, Terms>();

  constructor(private readonly options: AnalysisOptions) {}

  /** Growth that has no owner is judged by the node's settings. */
  of(owner?: Owner, user?: string): Terms {
    const { policies } = this.options;
    if (!owner || !policies?.length) return this.options;
    const known = policies === this.policies && this.byName.get(owner.name);
    if (known) return known;
    const { warmupSeconds, oomHorizonSeconds } = this.options;
    return { warmupSeconds, oomHorizonSeconds, ...policyFor(policies, owner, user)?.terms };
  }

  /** Gives each series its owner's terms. It has work only for a new list, or new policies. */
  apply({ processes, workloads }: Holders, list: ProcessList, isNewList: boolean): void {
    const { policies = this.policies } = this.options;
    if (policies === this.policies && (!isNewList || policies.length === 0)) return;
    this.policies = policies;
    this.byName.clear();
    for (const { identity } of list.processes)
      if (identity) this.byName.set(identity.owner.name, this.of(identity.owner, identity.info?.user));
    for (const { series, owner } of [...workloads.live, ...processes.live]) series.judgeBy(this.of(owner));
  }
}
