import type { ValidateFunction } from 'ajv';
import type { EditedJson, Fields } from './edited-json.ts';
import { clip } from './text.ts';

/** What the build makes of a schema. A property's description says what is expected of it. */
export interface Format<T> {
  validate: ValidateFunction<T>;
  properties: Record<string, { type?: string; description: string }>;
}

type Invalid = { kind: 'invalid'; key: string; complaint: string };
export type Validated<T> = { kind: 'valid'; value: T } | Invalid;

/** Gives known fields the type that was plainly meant: "5" for 5, one item for a list, null for absent. */
export function coerce(fields: Fields, { properties }: Format<unknown>): Fields {
  const entries = Object.entries(fields).flatMap(([key, value]) => {
    if (!Object.hasOwn(properties, key)) return [[key, value]];
    return value === null ? [] : [[key, asType(value, properties[key]?.type)]];
  });
  return Object.fromEntries(entries);
}

export function validateFields<T>(fields: Fields, { validate, properties }: Format<T>): Validated<T> {
  const candidate: unknown = fields;
  if (validate(candidate)) return { kind: 'valid', value: candidate };
  const { instancePath = '', params = {} } = validate.errors?.[0] ?? {};
  if (params.additionalProperty !== undefined && !instancePath) {
    const known = Object.keys(properties)
      .filter((key) => key !== '$schema')
      .join(', ');
    return { kind: 'invalid', key: params.additionalProperty, complaint: `is not one of ${known}` };
  }
  const key: string = instancePath.split('/')[1] ?? params.missingProperty;
  const found = key in fields ? `not ${clip(JSON.stringify(fields[key]), 60)}` : 'and is missing';
  return { kind: 'invalid', key, complaint: `must be ${properties[key]?.description}, ${found}` };
}

/** Such as `line 3, column 5: "status" must be …`. */
export function describeInvalid({ key, complaint }: Invalid, locate: EditedJson['locate']): string {
  return `${locate(key)}"${key}" ${complaint}`;
}

function asType(value: unknown, type: string | undefined): unknown {
  if (type === 'array') return Array.isArray(value) ? value : [value];
  if (typeof value !== 'string') return value;
  const word = value.trim().toLowerCase();
  if (type === 'integer' && /^[+-]?\d+$/.test(word)) return Number(word);
  if (type === 'number' && /^\d*\.?\d+$/.test(word)) return Number(word);
  if (type === 'boolean' && (word === 'true' || word === 'false')) return word === 'true';
  return value;
}

export function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function onlyGiven<T extends object>(options: T): Partial<T> {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as Partial<T>;
}
