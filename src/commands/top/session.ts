// Joins the source, the keys and the screen, and gives the terminal back however it ends.
import { constants } from 'node:os';
import { describeProblem, toProblem } from '../../model/problem.ts';
import { frame } from './view/frame.ts';
import { press, type Action } from './view/keys.ts';
import { INITIAL_STATE, type ViewData, type TabContent, type ViewState } from './view/state.ts';
import { makeTheme } from './view/theme.ts';
import type { Settings } from '../../settings/table.ts';
import type { Source } from '../../sources/source.ts';
import { cleanUp } from './cleanup.ts';
import { exportDiagnosis, exportReport, exportRows } from './exports.ts';
import { readKeys } from './keyboard.ts';
import { Screen } from './screen.ts';
import { Poller } from './poller.ts';

const STOP_SIGNALS = ['SIGTERM', 'SIGINT', 'SIGHUP', 'SIGQUIT'] as const;
const LONG_RANGE_SECONDS = 3600;

/** Node takes a CI variable for a log without colours, while this is a terminal all the same. */
const colourDepth = (): number =>
  process.stdout.getColorDepth(
    Object.fromEntries(Object.entries(process.env).filter(([name, value]) => name !== 'CI' && value)),
  );

export class Session {
  private readonly screen = new Screen();
  private readonly theme = makeTheme(colourDepth());
  private readonly poller: Poller;
  private isRunning = true;
  private state = INITIAL_STATE;
  private frozen: ViewData | undefined;
  private writing: Promise<void> = Promise.resolve();
  private isDrawDue = false;
  private hasSnapshot = false;
  private end: (exitCode: number) => void = () => {};

  constructor(
    private readonly source: Source,
    private readonly settings: Settings,
  ) {
    this.poller = new Poller(source, settings.interval, () => this.onData());
  }

  /** Resolves to the exit code. */
  async run(): Promise<number> {
    const { screen } = this;
    const ended = new Promise<number>((resolve) => (this.end = resolve));
    for (const signal of STOP_SIGNALS) process.on(signal, () => this.end(128 + constants.signals[signal]));
    // Node prints an uncaught exception after this, so it stays readable.
    process.on('exit', () => screen.leave());
    process.on('SIGTSTP', this.onStopSignal).on('SIGCONT', () => this.onResize());
    process.stdout.on('resize', () => this.onResize());
    process.stdin.on('error', () => this.end(1)).on('end', () => this.end(1));
    screen.enter();
    try {
      readKeys(process.stdin, (key) => this.onKey(key));
      this.draw();
      return await Promise.race([ended, this.poller.run().then(() => 0)]);
    } finally {
      this.poller.stop();
      screen.leave();
      process.stdin.pause();
      this.isRunning = false;
      await this.writing;
    }
  }

  private page(): TabContent {
    const { frozen, state, screen, poller } = this;
    const { lost, history } = poller.data;
    if (frozen && frozen.history?.rangeSeconds !== state.rangeSeconds) frozen.history = history;
    return frame(frozen ? { ...frozen, lost } : poller.data, state, this.theme, screen.columns, screen.rows);
  }

  /** Once for all that happens together. */
  private draw(): void {
    if (this.isDrawDue) return;
    this.isDrawDue = true;
    setImmediate(() => {
      this.isDrawDue = false;
      if (this.isRunning) this.screen.show(this.page().lines);
    });
  }

  private onData(): void {
    const { snapshot } = this.poller.data;
    if (snapshot && !this.hasSnapshot) {
      this.hasSnapshot = true;
      const hasPast = snapshot.demo || snapshot.time - snapshot.exporter.startTime > LONG_RANGE_SECONDS / 2;
      if (hasPast) this.setState({ rangeSeconds: LONG_RANGE_SECONDS });
    }
    this.draw();
  }

  private onResize(): void {
    if (!this.isRunning) return;
    this.screen.enter();
    this.draw();
  }

  private setState(changes: Partial<ViewState>): void {
    const { tab, rangeSeconds, isPaused } = (this.state = { ...this.state, ...changes });
    this.frozen = isPaused ? (this.frozen ?? { ...this.poller.data }) : undefined;
    this.poller.wantHistory(tab === 'Timeline' ? rangeSeconds : undefined);
    this.draw();
  }

  private onKey(key: string): void {
    const { action, ...changes } = press(key, this.state, () => this.page());
    this.setState({ status: undefined, ...changes });
    if (action) this.perform(action);
  }

  private perform(action: Action): void {
    const { source, poller, state } = this;
    if (action === 'quit') this.end(0);
    // In raw mode the terminal sends no signal, so we send it to our whole job, which may hold npx too.
    else if (action === 'suspend') this.suspend(0);
    else if (action === 'redraw') this.onResize();
    else if (action === 'refresh') void this.refresh();
    else if (action === 'cleanup' || action === 'deep cleanup') this.cleanUp(action === 'deep cleanup');
    else if (action === 'diagnose') this.write('the diagnosis', () => exportDiagnosis(source, this.settings));
    else if (action === 'csv' || action === 'json')
      this.write(action.toUpperCase(), () => exportRows(poller.rows, action));
    else this.write(action.toUpperCase(), () => exportReport(source, state, action));
  }

  private async refresh(): Promise<void> {
    await this.poller.refresh();
    this.frozen = undefined;
    this.setState({});
  }

  private cleanUp(isAggressive: boolean): void {
    const target = this.state.cleanupOf;
    if (!target) return;
    const who = `${target.name} (${target.pid})`;
    this.setState({ status: { text: `Asking ${who} to clean up…` } });
    cleanUp(this.source, this.settings, target, isAggressive).then(
      (text) => this.setState({ status: { text } }),
      (error) =>
        this.setState({
          status: { text: `No cleanup of ${who}: ${describeProblem(toProblem(error))}`, isError: true },
        }),
    );
  }

  /** One after the other, and all before the exit. */
  private write(what: string, work: () => Promise<string>): void {
    this.setState({ status: { text: `Writing ${what}…` } });
    this.writing = this.writing.then(work).then(
      (text) => this.setState({ status: { text } }),
      (error) =>
        this.setState({ status: { text: `Cannot write ${what}: ${toProblem(error).cause}`, isError: true } }),
    );
  }

  private readonly onStopSignal = (): void => this.suspend(process.pid);

  /** Returns when the job is continued, or at once where no shell controls it. */
  private suspend(target: number): void {
    if (!this.isRunning || process.platform === 'win32') return;
    this.screen.leave();
    process.off('SIGTSTP', this.onStopSignal);
    process.kill(target, 'SIGTSTP');
    process.on('SIGTSTP', this.onStopSignal);
    // The figures are as old as the stop, and a resize during it was signalled to the shell.
    this.poller.lose(undefined);
    void this.poller.refresh();
    process.kill(process.pid, 'SIGWINCH');
    this.onResize();
  }
}
