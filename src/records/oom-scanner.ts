// Finds out-of-memory messages in a stream of any bytes, in bounded memory.
import { MAX_MESSAGE_LENGTH, parseOomMessage, type OomMessage } from '../model/oom-message.ts';
import { LineSplitter } from '../system/line-splitter.ts';

/** Leaves room for colours. */
const STEP = 2 * MAX_MESSAGE_LENGTH;
/** Every message has one of these, and most output has none. */
const HINT = /emory|OOM|lloc|LLOC|EMORY|KV cache|max seq/;
/** And one of these, which a line that only logs its memory has not. */
const FAILURE =
  /out[\s_]*of|oom|fail|exceed|not\s*enough|bad_alloc|KV\s*cache|max\s*seq|(?:free|available)\s*memory|amount\s*of/i;
/** Colours, and what a launcher puts before each line of a rank. */
const DECORATION = new RegExp(
  `${'\x1b'}\\[[0-9;:?]{0,40}[A-Za-z]|\\[(?:rank|default)\\d+\\]:|\\(\\w+ pid=\\d+\\)`,
  'g',
);
/** The words by which a message is known may be wrapped, and are no longer than this. */
const START_LENGTH = 120;
const MAX_CONTINUED_LINES = 40;

const parse = (line: string): OomMessage | undefined =>
  FAILURE.test(line) ? parseOomMessage(line) : undefined;

/** Without the words that start `first` too, but for their digits: a quote's `>`, a rank, a container, a time. */
function withoutMargin(line: string, first: string): string {
  const isDigit = (text: string, at: number): boolean => /\d/.test(text.charAt(at));
  let margin = 0;
  for (let at = 0; at < Math.min(line.length, START_LENGTH); at++) {
    if (line[at] !== first[at] && !(isDigit(line, at) && isDigit(first, at))) break;
    if (line[at] === ' ') margin = at;
  }
  return line.slice(margin);
}

export class OomScanner {
  private readonly lines = new LineSplitter();
  private lineNumber = 0;
  private before = '';
  private previous = '';
  private open: { message: OomMessage; text: string; first: string; lines: number } | undefined;

  /** A message is given at its first line, and that object gains the figures of the lines that follow. */
  constructor(private readonly onMessage: (message: OomMessage, lineNumber: number) => void) {}

  /** The messages are ASCII, so no decoder needs to join split characters. */
  write(chunk: Buffer | string): void {
    const lines = [...this.lines.split(chunk.toString('latin1'))];
    const whole = lines.join('');
    // Where nothing hints at a message, only the end can hold the start of one.
    let skippedLength = this.open || HINT.test(this.before + whole) ? 0 : whole.length - START_LENGTH;
    for (const line of lines) {
      this.lineNumber++;
      if (skippedLength < line.length) this.scan(line.slice(Math.max(0, skippedLength)));
      skippedLength -= line.length;
    }
    if (this.lines.pendingLength > 3 * STEP) this.shortenPending();
  }

  end(): void {
    this.scan(this.lines.takePending());
  }

  private shortenPending(): void {
    let rest = this.lines.takePending();
    for (; rest.length > 3 * STEP; rest = rest.slice(STEP))
      // A message near the cut waits for its end, which may show it to be a look-alike.
      if (parse(rest.slice(0, 2 * STEP).replace(DECORATION, ''))) this.scan(rest.slice(0, 3 * STEP));
    this.write(rest);
  }

  private scan(decorated: string): void {
    if (decorated === '') return;
    const line = decorated.replace(DECORATION, '');
    const { previous } = this;
    this.previous = line;
    const text = this.before + withoutMargin(line, previous);
    const alone = parse(line);
    const message = alone ?? (this.before ? parse(text) : undefined);
    this.before = message ? '' : text.slice(-START_LENGTH);
    if (!message) return this.continueWith(line);
    this.open = { message, text: alone ? line : text, first: alone ? line : previous, lines: 0 };
    this.onMessage(message, this.lineNumber);
  }

  private continueWith(line: string): void {
    const { open } = this;
    if (!open) return;
    open.text += withoutMargin(line, open.first).slice(0, MAX_MESSAGE_LENGTH);
    const { framework, requestedBytes, ordinal } = open.message;
    const more = parseOomMessage(open.text);
    // A figure that ended its line must not run into the digits of the next.
    const kept = Object.entries({ requestedBytes, ordinal }).filter(([, value]) => value !== undefined);
    if (more?.framework === framework) Object.assign(open.message, more, Object.fromEntries(kept));
    if (++open.lines >= MAX_CONTINUED_LINES || open.text.length > MAX_MESSAGE_LENGTH) this.open = undefined;
  }
}
