const REASONS = ['caller_hung_up', 'agent_hung_up', 'transferred', 'not_reached', 'timed_out', 'error'];

/** @type {typeof import('./index.d.ts').endingTags} */
export function endingTags({ reason, costUsd }) {
  const tags = [];
  if (reason != null) {
    const name = String(reason).toLowerCase();
    if (!REASONS.includes(name)) throw new TypeError(`reason must be one of ${REASONS.join(', ')}, not ${reason}`);
    tags.push(`end_reason:${name}`);
  }
  if (costUsd != null) {
    if (!Number.isFinite(costUsd) || costUsd < 0) {
      throw new TypeError(`costUsd must be a number from 0 up, not ${costUsd}`);
    }
    tags.push(`cost_usd:${costUsd}`);
  }
  return tags;
}
