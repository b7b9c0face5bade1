export const LINE_END = /\r\n|\n|\r/;
/** Joined at this many, so that a line sent byte by byte takes little more memory than its length. */
const MAX_PIECES = 1024;

/** Cuts text that arrives in pieces into lines. */
export class LineSplitter {
  /** Of the line that has not ended yet. */
  pendingLength = 0;
  private pending: string[] = [];
  private endedInReturn = false;

  /** `checkLength` may throw, before a line of that length is given or kept. */
  constructor(private readonly checkLength?: (length: number) => void) {}

  *split(piece: string): Generator<string> {
    if (piece === '') return;
    const text = this.endedInReturn && piece.startsWith('\n') ? piece.slice(1) : piece;
    this.endedInReturn = piece.endsWith('\r');
    const lines = text.split(text.includes('\r') ? LINE_END : '\n');
    const unended = lines.pop() ?? '';
    for (const line of lines) {
      this.checkLength?.(this.pendingLength + line.length);
      yield this.pendingLength > 0 ? this.takePending() + line : line;
    }
    if (unended === '') return;
    this.pendingLength += unended.length;
    this.checkLength?.(this.pendingLength);
    if (this.pending.push(unended) === MAX_PIECES) this.pending = [this.pending.join('')];
  }

  /** The line that has not ended, which is then forgotten. */
  takePending(): string {
    this.pendingLength = 0;
    return this.pending.splice(0).join('');
  }
}
