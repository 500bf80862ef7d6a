/** What a call should achieve. */
export class Goal {
  /** Throws a `TypeError` for an empty part, or a colon in the name. */
  constructor(name: string, description: string, options?: { when?: string | undefined });
  /** The goal's stable identity, which its results are counted under. */
  readonly name: string;
  /** What the judge looks for in the transcript. */
  readonly description: string;
  /** A condition, which the judge decides first. A call where it does not hold is in no rate. */
  readonly when?: string | undefined;
}

export interface Call {
  agentId: string;
  promptVersion?: string | undefined;
  goals?: readonly Goal[] | undefined;
  accountId?: string | undefined;
  agentName?: string | undefined;
  /** Makes it a test call, which `aftercall check` pairs with others of the same scenario. */
  scenario?: string | undefined;
  /** What calls can be filtered and broken down by, such as `{ language: 'es' }`. */
  dimensions?: Readonly<Record<string, string | number | boolean | null | undefined>> | undefined;
}

/** The tags that describe a call. Throws a `TypeError` for an empty value, or two goals with one name. */
export function callTags(call: Call): string[];

/**
 * Tells aftercall what really happened after a call, and resolves once that is stored.
 *
 * `url` and `token` default to `AFTERCALL_URL` and `AFTERCALL_INGEST_TOKEN`. Rejects with a `TypeError` if the server
 * refuses the outcome or the token, and with an `Error` if it could not store it in three attempts.
 */
export function sendOutcome(
  sessionId: string,
  name: string,
  value: boolean | number,
  options?: { at?: Date | undefined; url?: string | undefined; token?: string | undefined },
): Promise<void>;

/** How a call ended and what it cost, for when the framework cannot know. A call that is `not_reached` is not judged. */
export interface Ending {
  reason?: 'caller_hung_up' | 'agent_hung_up' | 'transferred' | 'not_reached' | 'timed_out' | 'error' | undefined;
  costUsd?: number | undefined;
}

/** Tags to add to a call. Throws a `TypeError` for an unknown reason, or a cost that is not a number from 0 up. */
export function endingTags(ending: Ending): string[];
