import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { decodeText } from '../base/encoding.ts';
import { RalphError } from '../base/error.ts';
import { isObject } from '../base/fields.ts';
import type { Host } from '../kimi/hosts.ts';
import { readIfPresent, removeFile, writeAtomic } from '../system/files.ts';
import { launcherPath } from './copies.ts';
import type { Target } from './rule-command.ts';

const NAME = 'omk-ralph';

function mcpFile({ configFile }: Host): string {
  return join(dirname(configFile), 'mcp.json');
}

export function hasMcp(host: Host): boolean {
  return readIfPresent(mcpFile(host))?.includes(`"${NAME}"`) ?? false;
}

/** Works out the edit that registers our server, or without a `target` removes it. Calling the result makes it. */
export function planMcp(host: Host, target?: Target): () => string {
  const file = mcpFile(host);
  const text = decodeText(readIfPresent(file)).trim() || '{}';
  const config = parse(file, text);
  const { [NAME]: old, ...others } = config.mcpServers ?? {};
  // The launcher finds another Node when this one has gone.
  const entry = target && { command: target.shell, args: [launcherPath(target.home), 'mcp'] };
  if (isDeepStrictEqual(old, entry)) return () => `the MCP server in ${file} is up to date`;

  const edited = { ...config, mcpServers: { ...others, ...(entry && { [NAME]: entry }) } };
  return () => {
    const indent = /^[ \t]+/m.exec(text)?.[0] ?? 2;
    if (isDeepStrictEqual(edited, { mcpServers: {} })) removeFile(file);
    else writeAtomic(file, `${JSON.stringify(edited, null, indent)}\n`);
    return `${entry ? 'registered the MCP server in' : 'removed the MCP server from'} ${file}`;
  };
}

function parse(file: string, text: string): { mcpServers?: Record<string, unknown> } {
  try {
    const config = JSON.parse(text);
    if (isObject(config) && isObject(config.mcpServers ?? {})) return config;
    throw new SyntaxError('expected {"mcpServers": {…}}');
  } catch (error) {
    throw new RalphError(
      `${file} cannot be used: ${(error as Error).message}. Nothing was changed. Correct it and try again.`,
    );
  }
}
