// Lines on the client socket, in both directions. See docs/client-protocol.md.
import type { DropReason } from '../../model/client.ts';

export const PROTOCOL_VERSION = 1;
const MAX_LINE_LENGTH = 256 * 1024;
/** What fits in a `sockaddr_un`. A longer path would be cut without a word. */
export const MAX_PATH_BYTES = 107;

/** Its message is sent to the client, which is then dropped. */
export class ProtocolError extends Error {
  constructor(
    message: string,
    readonly reason: DropReason = 'malformed',
  ) {
    super(message);
  }
}

export function encode(type: string, fields: object): string {
  return `${JSON.stringify({ version: PROTOCOL_VERSION, type, ...fields })}\n`;
}

export function checkLineLength(length: number): void {
  if (length > MAX_LINE_LENGTH)
    throw new ProtocolError(`a line is longer than ${MAX_LINE_LENGTH / 1024} KiB`, 'too_large');
}
