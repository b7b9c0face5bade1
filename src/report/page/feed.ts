// Asks the daemon for a page's figures: for each new view, and again and again while a live page is looked at.
import type { PageData } from '../markup/layout.ts';
import { queryOf, type View } from '../view.ts';

export type PageUpdate = PageData & { build: string };

const TIMEOUT_MS = 8000;
/** The daemon's work grows with the size of its answer, so a large one is asked for less often. */
const WAIT = { leastMs: 2000, mostMs: 30_000, bytesPerMs: 300 };
/** Figures that were left this long, as in a hidden tab, are not shown as current again. */
const STALE_MS = WAIT.mostMs + TIMEOUT_MS;

async function ask(view: View, signal: AbortSignal): Promise<string> {
  // Not relative, since fetch refuses an address that has a password in it.
  const url = `${location.origin}${location.pathname}${queryOf(view)}&data`;
  const response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]) });
  if (!response.ok) throw new Error(`The answer has the status ${response.status}`);
  if (!response.headers.get('content-type')?.includes('json'))
    throw new Error('Something else answers in its place. A reload may ask you to log in');
  return response.text();
}

function reasonOf(error: unknown): string {
  if (error instanceof DOMException) return `It did not answer within ${TIMEOUT_MS / 1000} s`;
  return error instanceof TypeError ? 'It cannot be reached' : (error as Error).message;
}

export class Feed {
  failure: string | undefined;
  /** By the browser's clock, which may differ from the daemon's. */
  private receivedAt = Date.now();
  readonly isLive: boolean;
  private readonly isServed: boolean;
  private asking: AbortController | undefined;
  private timer: number | undefined;

  constructor(
    public data: PageUpdate,
    private readonly view: () => View,
    private readonly onChange: () => void,
  ) {
    // A page that was saved is a file, whatever it was before.
    this.isServed = data.kind !== 'file' && location.protocol !== 'file:';
    if (!this.isServed) this.data = { ...data, kind: 'file', root: undefined, routes: [] };
    this.isLive = this.data.kind === 'live';
    if (!this.isLive) return;
    document.addEventListener('visibilitychange', () => this.resume());
    this.timer = setTimeout(() => this.resume(), WAIT.leastMs);
  }

  async refresh(): Promise<void> {
    if (!this.isServed) return;
    clearTimeout(this.timer);
    this.asking?.abort();
    const { signal } = (this.asking = new AbortController());
    let waitMs = WAIT.leastMs;
    try {
      const json = await ask(this.view(), signal);
      const data = JSON.parse(json) as PageUpdate;
      if (data.build !== this.data.build) return location.reload();
      [this.data, this.failure, this.receivedAt] = [data, undefined, Date.now()];
      waitMs = Math.max(waitMs, Math.min(WAIT.mostMs, json.length / WAIT.bytesPerMs));
    } catch (error) {
      if (signal.aborted) return;
      this.failure = reasonOf(error);
    }
    if (this.isLive) this.timer = setTimeout(() => this.resume(), waitMs);
    this.onChange();
  }

  get heldSeconds(): number {
    return (Date.now() - this.receivedAt) / 1000;
  }

  /** The figures are too old to lead, and the next ones are on their way. */
  get isStale(): boolean {
    return this.isLive && Date.now() - this.receivedAt > STALE_MS;
  }

  private resume(): void {
    if (document.hidden) return clearTimeout(this.timer);
    if (this.isStale) this.onChange();
    void this.refresh();
  }
}
