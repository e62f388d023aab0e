import { UsageError } from '../../base/error.ts';
import { webAddress } from '../../system/http.ts';

/** Without a closing slash. Nothing unless it is a web address with no name or password in it. */
export function serviceAddress(text: string): string | undefined {
  const url = webAddress(text);
  return url && !url.username && !url.password ? url.origin + url.pathname.replace(/\/+$/, '') : undefined;
}

export function assertTokenFormat(name: string, token: string): void {
  if (/[^\x21-\x7e]/.test(token))
    throw new UsageError(`${name} holds a space or another character that no token has. Copy it again.`);
}
