import { TextDecoder } from 'node:util';

const BYTE_ORDER_MARKS: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };

/** For a file that starts with `head`: the encoding of its byte order mark, else UTF-8. */
export function decoderFor(head: Buffer): TextDecoder {
  return new TextDecoder(BYTE_ORDER_MARKS[head.toString('hex', 0, 2)] ?? 'utf-8');
}
