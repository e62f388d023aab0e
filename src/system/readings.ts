// Between two steps that can change a working tree, several parts of a run want to know how it stands.
// While readings are shared, git is asked once for them all.

let readings: Map<string, Promise<unknown>> | undefined;

export async function sharingReadings<T>(action: () => Promise<T>): Promise<T> {
  readings = new Map();
  try {
    return await action();
  } finally {
    readings = undefined;
  }
}

export function sharedReading<T>(key: string, read: () => Promise<T>): Promise<T> {
  const reading = (readings?.get(key) as Promise<T> | undefined) ?? read();
  readings?.set(key, reading);
  reading.catch(forgetReadings);
  return reading;
}

/** An agent, a check or git has been at work, or the user may have been. */
export function forgetReadings(): void {
  readings?.clear();
}
