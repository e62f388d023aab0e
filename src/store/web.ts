/** Nothing unless `text` is an http or https address. */
export function webAddress(text: string): URL | undefined {
  const url = URL.parse(text);
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

/** Why a `fetch` failed. Not its message, which may hold the address. */
export function networkFault(error: unknown): string {
  return (error as { cause?: { code?: string } }).cause?.code ?? 'no answer';
}
