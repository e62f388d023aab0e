import { RalphError } from '../../base/error.ts';
import { withRetries } from '../../system/http.ts';
import type { Service } from './service.ts';

/** A service's answer to one request, which would be the same if it were asked again. */
export class Refused extends RalphError {
  /** Its own words, or the status. */
  readonly said: string;
  readonly status: number;

  constructor(service: string, said: string, status = 400) {
    super(`${service} refused a request: ${said}`);
    this.said = said;
    this.status = status;
  }
}

/** Words a passing fault of the service whose address stands in `variable`. */
export function explainFor(service: string, variable: string) {
  return (fault: string) =>
    fault.startsWith('HTTP')
      ? `${service} is busy or down (${fault}). Run again later.`
      : `${service} cannot be reached (${fault}). Check ${variable} and the network.`;
}

/** A write that seemed to fail may have landed, so `action` must look before it writes. */
export function withServiceRetries<T>(signal: AbortSignal | undefined, action: () => Promise<T>): Promise<T> {
  return withRetries({ retries: 4, longestWaitMs: 120_000, signal }, action);
}

/** Nothing for what has been deleted or hidden. A revoked token looks the same, and is told apart. */
export function unlessGone<T>(service: Pick<Service, 'logIn'>, reading: Promise<T>): Promise<T | undefined> {
  return reading.catch(async (error: unknown) => {
    if (!(error instanceof Refused)) throw error;
    await service.logIn();
    return undefined;
  });
}
