import type { Socket } from 'node:net';
import { LineSplitter } from '../../system/line-splitter.ts';
import { RateLimiter } from './rate-limiter.ts';
import { parseMessage, type ReportMessage, type Message } from './messages.ts';
import type { Sender } from './sender.ts';
import { checkLineLength, encode, ProtocolError } from './wire.ts';

const MESSAGES = { perSecond: 10, burst: 50 };
const MAX_UNREAD_BYTES = 16 * 1024;

export interface ReceivedReport extends ReportMessage {
  /** By `performance.now()`. */
  at: number;
  lineLength: number;
}

/** A short write to a Unix socket is done at once, so the message gets out before the close. */
export function hangUp(socket: Socket, message: string): void {
  socket.write(encode('error', { message }));
  socket.destroy();
}

export class Connection {
  report: ReceivedReport | undefined;
  /** Its process has ended, and a child that inherited it holds it open. */
  isOrphan = false;
  private readonly lines = new LineSplitter(checkLineLength);
  private readonly messages = new RateLimiter(MESSAGES);

  constructor(
    readonly socket: Socket,
    readonly sender: Sender,
  ) {}

  /** A measure of the memory that it makes us keep. */
  get heldBytes(): number {
    return this.lines.pendingLength + (this.report?.lineLength ?? 0);
  }

  /** Throws ProtocolError. */
  *read(chunk: string): Generator<[message: Message, lineLength: number]> {
    for (const line of this.lines.split(chunk)) {
      if (!this.messages.take())
        throw new ProtocolError(`it sends more than ${MESSAGES.perSecond} messages a second`, 'too_fast');
      const message = parseMessage(line);
      if (message) yield [message, line.length];
    }
  }

  /** Nothing piles up for a client that does not read. */
  send(type: string, fields: object): void {
    if (this.socket.writable && this.socket.writableLength < MAX_UNREAD_BYTES)
      this.socket.write(encode(type, fields));
  }
}
