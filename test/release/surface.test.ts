import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { compiledSandbox } from '../support/fixtures.ts';
import { ROOT } from '../support/sandbox.ts';
import { fixturePath, RELEASES } from './snapshot.ts';
import { breaches, commandFacts, jsonFacts, mcpFacts, schemaFacts } from './surface.ts';

const surfaces = RELEASES.map((release) => JSON.parse(readFileSync(fixturePath('surface', release), 'utf8')));
const [commands, schemas, mcp, json] = ['commands', 'schemas', 'mcp', 'json'].map((part) => [
  ...new Set(surfaces.flatMap((surface) => surface[part])),
]);

test('every released command and flag is still there, and takes a value as it did', async () => {
  const names = commands.filter((fact) => !fact.includes(':'));
  expect(breaches(commands, await commandFacts(compiledSandbox(), names))).toEqual([]);
});

test('every released setting, and field of a state, story or review, keeps its type', () => {
  expect(breaches(schemas, schemaFacts(ROOT))).toEqual([]);
});

test('every released MCP tool takes the input that it took', async () => {
  expect(breaches(mcp, await mcpFacts(compiledSandbox(), ROOT))).toEqual([]);
});

test('every released field of the JSON output and of the plain webhook keeps its type', async () => {
  expect(breaches(json, await jsonFacts(compiledSandbox))).toEqual([]);
});
