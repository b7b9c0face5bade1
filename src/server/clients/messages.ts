// Reads one line from a client. What comes out has only known keys, of the right types and within the limits.
import * as v from 'valibot';
import * as client from '../../model/client-schema.ts';
import { toProblem } from '../../model/problem.ts';
import { object, validate, type FieldsOf } from '../../model/schema.ts';
import { PROTOCOL_VERSION, ProtocolError } from './wire.ts';

const { amount, difference, flag, shortList, shortText } = client;

/** What a client knows of a device. Each is empty where it does not. */
const HINT_FIELDS = { uuid: shortText(), pciBusId: shortText() };

const DEVICE = v.pipe(
  object({ ...HINT_FIELDS, ...client.ALLOCATOR_FIELDS }),
  v.transform(({ uuid, pciBusId, ...figures }) => ({ hint: { uuid, pciBusId }, figures })),
);
const HEADER = object({
  version: v.literal(PROTOCOL_VERSION, `must be ${PROTOCOL_VERSION} for this gpumem`),
  type: v.unknown(),
});
const BODIES = {
  report: object({
    acceptsCleanup: flag,
    ...client.PROCESS_FIELDS,
    devices: shortList(DEVICE, client.LIMITS.devices),
  }),
  oom: v.pipe(
    object({ ...HINT_FIELDS, ...client.OOM_FIELDS }),
    v.transform(({ uuid, pciBusId, ...oom }) => ({ hint: { uuid, pciBusId }, oom })),
  ),
  cleaned: object({ freedBytes: v.nullish(difference, 0) }),
  cleanup_request: object({ pid: amount, aggressive: flag }),
};

type Bodies = typeof BODIES;
export type Message = { [T in keyof Bodies]: { type: T } & v.InferOutput<Bodies[T]> }[keyof Bodies];
export type DeviceHint = FieldsOf<typeof HINT_FIELDS>;
export type ReportMessage = v.InferOutput<Bodies['report']>;

/** Nothing for a type that a later client may send. It throws only ProtocolError, which quotes no value. */
export function parseMessage(line: string): Message | undefined {
  try {
    const input: unknown = JSON.parse(line);
    const { type } = validate(HEADER, input);
    const body = Object.entries(BODIES).find(([name]) => name === type)?.[1];
    return body && ({ type, ...validate<object>(body, input) } as Message);
  } catch (error) {
    throw new ProtocolError(error instanceof SyntaxError ? 'a line must be JSON' : toProblem(error).cause);
  }
}
