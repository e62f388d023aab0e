export const EXIT = { done: 0, error: 1, usage: 2, blocked: 3, limit: 4, interrupted: 130 } as const;
