/** A project's files, at the start or now. */
export interface Version {
  paths: string[];
  /** Empty for a file that is not there. */
  read(path: string): string;
}
