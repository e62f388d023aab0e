/** Runs the actions that it is given one after another. */
export type Mutex = <T>(action: () => Promise<T>) => Promise<T>;

export function newMutex(): Mutex {
  let last: Promise<unknown> = Promise.resolve();
  return (action) => {
    const result = last.then(action);
    last = result.catch(() => {});
    return result;
  };
}

export async function filterAsync<T>(items: T[], test: (item: T) => Promise<unknown>): Promise<T[]> {
  const results = await Promise.all(items.map(test));
  return items.filter((_item, index) => results[index]);
}
