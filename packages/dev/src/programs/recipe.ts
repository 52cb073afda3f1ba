/** Receives progress, one line at a time. */
export type OnProgress = (line: string) => void;

/** How to tell that an executable is the program that is wanted, and that it works on this machine. */
export interface Probe {
  /** Arguments with which the program exits 0 at once. */
  readonly args: readonly string[];
  /** What the program must then print, such as a version that is new enough. */
  readonly prints?: RegExp;
}

/** A place that a program can be fetched from without root. */
export interface Source {
  /** The source's name in messages: "conda-forge". */
  readonly name: string;
  /** Changes whenever the source would put something else in the cache. */
  readonly key: string;
  /** Fills `folder`, which is empty and will never move, and returns the executable in it. */
  fetch(folder: string, onProgress: OnProgress): Promise<string>;
}

/** Where to find a program, and how to get it if it is not there. */
export interface Recipe {
  /** The program's name in messages and in the cache. */
  readonly name: string;
  /** Names to look for on PATH, the best first. */
  readonly commands: readonly string[];
  readonly probe: Probe;
  /** Tried in order. */
  readonly sources: readonly Source[];
  /** What to do when every source fails: "install it with ...". */
  readonly advice: string;
}
