// Takes new policies from --config while the daemon runs. Every other setting is read once.
import { stat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Log } from '../model/log.ts';
import type { Policy } from '../model/policy.ts';
import { describeProblem, toProblem } from '../model/problem.ts';
import { SETTING_NAMES, type Settings } from '../settings/table.ts';
import { watchFile } from '../system/file-watch.ts';

/** A file that is rewritten in place is empty or half there for a moment. */
const SETTLE_MS = 1000;
/** For a change that the kernel does not report. Unlike a pause, a new policy keeps nobody waiting. */
const LOOK_EVERY_MS = 20_000;
/** A pipe can be read only once. */
const NOT_A_FILE = 'not a file';

/** Through its links, because Kubernetes changes a ConfigMap by swapping one. */
const versionOf = (path: string): Promise<string> =>
  stat(path).then(
    (found) => (found.isFile() ? `${found.ino} ${found.ctimeMs} ${found.size}` : NOT_A_FILE),
    ({ code = '' }: NodeJS.ErrnoException) => code,
  );

export const policyCount = ({ length }: Policy[]): string =>
  `${length} ${length === 1 ? 'policy' : 'policies'}`;

export class ConfigReload {
  private policies: Policy[];
  private readVersion: string | undefined;
  private hasFailed = false;

  constructor(
    private readonly path: string,
    private readonly running: Settings,
    private readonly readSettings: () => Promise<Settings>,
    private readonly use: (policies: Policy[]) => void,
    private readonly log: Log,
  ) {
    this.policies = running.policies;
  }

  async follow(signal: AbortSignal): Promise<void> {
    for await (const version of watchFile(this.path, versionOf, signal, LOOK_EVERY_MS)) {
      if (version === this.readVersion || version === NOT_A_FILE) continue;
      await sleep(SETTLE_MS);
      if (version === (await versionOf(this.path)) && version !== this.readVersion) await this.reload(false);
    }
  }

  /** One that was asked for always answers in the log. It never rejects. */
  async reload(isAskedFor: boolean): Promise<void> {
    const { path, log } = this;
    try {
      this.readVersion = await versionOf(path);
      if (this.readVersion === NOT_A_FILE) throw new Error(`${path} is not a file that can be read again`);
      const settings = await this.readSettings();
      const { policies } = settings;
      if (isAskedFor || this.hasFailed || !isDeepStrictEqual(policies, this.policies)) {
        this.use((this.policies = policies));
        log.info({ path, policies: policies.length }, `loaded ${policyCount(policies)} from ${path}`);
      }
      this.hasFailed = false;
      const changed = SETTING_NAMES.filter((name) => !isDeepStrictEqual(settings[name], this.running[name]));
      if (changed.length > 0)
        log.warn({ path }, `${path} changes ${changed.join(', ')}, which takes a restart`);
    } catch (error) {
      this.hasFailed = true;
      log.error({ path }, `keeping the policies in use: ${describeProblem(toProblem(error))}`);
    }
  }
}
