import { isDeepStrictEqual } from 'node:util';
import { type AST, getStaticTOMLValue } from 'toml-eslint-parser';
import { eolOf } from '../base/encoding.ts';
import { type ConfigRule, isOurCommand } from './rule-command.ts';
import { appendTables, parseToml, splice } from './toml-text.ts';

// Each edit is parsed again, to prove that nothing else has changed.

const RULE_KEYS = ['event', 'matcher', 'command', 'timeout'];

interface Config {
  ast: AST.TOMLProgram;
  hooks: ConfigRule[];
  rest: Record<string, unknown>;
}

export function readRules(text: string): ConfigRule[] {
  return parse(text).hooks;
}

/** The config with `rules` as our only rules, or as the only ones of another kind. Taking them out again gives back the same text. */
export function withRules(text: string, rules: ConfigRule[], isChosen = isOurRule): string {
  const before = parse(text);
  if (isDeepStrictEqual(before.hooks.filter(isChosen), rules)) return text;
  // A line appended to the file lands in our last table.
  const stray = before.hooks
    .filter(isChosen)
    .flatMap(Object.keys)
    .find((key) => !RULE_KEYS.includes(key));
  if (stray)
    throw new SyntaxError(
      `\`${stray}\` stands inside one of our [[hooks]] rules; move it above the first table`,
    );
  const edited = addRules(removeRules(text, isChosen), rules);
  const after = parse(edited);
  const usersPart = ({ hooks, rest }: Config) => [hooks.filter((rule) => !isChosen(rule)), rest];
  if (
    !isDeepStrictEqual(usersPart(after), usersPart(before)) ||
    !isDeepStrictEqual(after.hooks.filter(isChosen), rules)
  ) {
    throw new SyntaxError('its hooks are laid out in a way that cannot be edited safely');
  }
  return edited;
}

function parse(text: string): Config {
  const ast = parseToml(text);
  const { hooks = [], ...rest } = structuredClone(getStaticTOMLValue(ast));
  if (!Array.isArray(hooks) || hooks.some((rule) => typeof rule !== 'object')) {
    throw new SyntaxError('`hooks` is not a list of rules');
  }
  return { ast, hooks: hooks as unknown as ConfigRule[], rest };
}

function addRules(text: string, rules: ConfigRule[]): string {
  if (rules.length === 0) return text;
  const eol = eolOf(text);
  const pairs = rules.map((rule) =>
    Object.entries(rule).map(([key, value]) => `${key} = ${JSON.stringify(value)}`),
  );
  const array = inlineHooks(parse(text).ast);
  if (!array)
    return appendTables(
      text,
      pairs.map((lines) => ['[[hooks]]', ...lines]),
    );
  // [[hooks]] is an error beside an inline array, such as the `hooks = []` that kimi-cli writes.
  const start = array.range[0] + 1;
  const items = pairs.map((lines) => `${eol}  { ${lines.join(', ')} },`);
  return splice(text, start, start, items.join('') + (text[start] === ']' ? eol : ''));
}

function removeRules(text: string, isChosen: typeof isOurRule): string {
  const { ast, hooks } = parse(text);
  const array = inlineHooks(ast);
  const tables = ast.body[0].body.filter(
    (node) => node.type === 'TOMLTable' && node.resolvedKey.length === 2 && node.resolvedKey[0] === 'hooks',
  );
  const nodes = (array?.elements ?? tables).filter((_node, index) => isChosen(hooks[index]));
  let edited = text;
  for (const { range } of nodes.reverse()) {
    const next = ast.tokens.find((token) => token.range[0] >= range[1]);
    const end = array && next?.value === ',' ? next.range[1] : range[1];
    const gap = (array ? /(\r?\n)?[ \t]*$/ : /(\r?\n){0,2}$/).exec(text.slice(0, range[0]))?.[0] ?? '';
    const comments = ast.comments.filter((comment) => comment.range[0] > range[0] && comment.range[0] < end);
    let kept = comments.map((comment) => `\n${text.slice(...comment.range)}`).join('');
    // What follows on the same line must not be drawn into a comment above.
    const followsComment =
      comments.length > 0 || ast.comments.some((it) => it.range[1] === range[0] - gap.length);
    if (followsComment && /^[^\r\n]/.test(edited.slice(end))) kept += '\n';
    edited = splice(edited, range[0] - gap.length, end, kept);
  }
  if (!array || nodes.length === 0) return edited;
  return edited.slice(0, array.range[0]) + edited.slice(array.range[0]).replace(/^\[\r?\n\]/, '[]');
}

function inlineHooks(ast: AST.TOMLProgram): AST.TOMLArray | undefined {
  for (const node of ast.body[0].body) {
    const isHooks = node.type === 'TOMLKeyValue' && getStaticTOMLValue(node.key).join('.') === 'hooks';
    if (isHooks && node.value.type === 'TOMLArray') return node.value;
  }
  return undefined;
}

function isOurRule(rule: ConfigRule | undefined): boolean {
  return isOurCommand(rule?.command);
}
