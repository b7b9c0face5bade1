// Public JSON has keys in snake case, like the metric labels. No object may use outside text as its keys.
import { printableJson } from './format.ts';

function renameKeys(value: unknown, rename: (key: string) => string, dropsNull = false): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => renameKeys(item, rename, dropsNull));
  const fields = Object.entries(value).filter(([, item]) => !dropsNull || item !== null);
  return Object.fromEntries(fields.map(([key, item]) => [rename(key), renameKeys(item, rename, dropsNull)]));
}

export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const snakeCase = (key: string): string =>
  key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

/** They are few, and each comes thousands of times in a reply or a save. */
const publicKeys = new Map<string, string>();
const publicKey = (key: string): string =>
  publicKeys.get(key) ?? publicKeys.set(key, snakeCase(key)).get(key)!;

export function toPublicFields(value: object): object {
  return renameKeys(value, publicKey) as object;
}

export function toPublicJson(value: object, indent?: number): string {
  return printableJson(JSON.stringify(toPublicFields(value), undefined, indent));
}

/** Every key is there, with null for what is unknown. */
export function toWholeJson(value: object): string {
  return `${printableJson(JSON.stringify(toPublicFields(value), (_, item: unknown) => item ?? null, 2))}\n`;
}

/** The shape is the caller's to check. A field that is null is unknown, and so is left out. */
export function fromPublicJson<T>(text: string): T {
  const toCamelCase = (key: string): string =>
    key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
  return renameKeys(JSON.parse(text), toCamelCase, true) as T;
}
