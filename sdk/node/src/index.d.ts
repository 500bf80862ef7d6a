/** An outcome that a call should reach. */
export class Goal {
  /** Throws a `TypeError` for an empty part, or a colon in the name. */
  constructor(name: string, description: string);
  /** The goal's stable identity, which its results are counted under. */
  readonly name: string;
  /** What the judge looks for in the transcript. */
  readonly description: string;
}

export interface Call {
  agentId: string;
  promptVersion?: string | undefined;
  goals?: readonly Goal[] | undefined;
  accountId?: string | undefined;
  agentName?: string | undefined;
  /** What calls can be filtered and broken down by, such as `{ language: 'es' }`. */
  dimensions?: Readonly<Record<string, string | number | boolean | null | undefined>> | undefined;
}

/** The tags that describe a call. Throws a `TypeError` for an empty value, or two goals with one name. */
export function callTags(call: Call): string[];
