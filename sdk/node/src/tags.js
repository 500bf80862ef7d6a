const OWN_KEYS = ['agent_id', 'agent_name', 'account_id', 'prompt_version', 'goal', 'goal_when'];
const [MOST_DIMENSIONS, LONGEST_KEY, LONGEST_VALUE] = [200, 200, 2000];

export class Goal {
  /**
   * @param {string} name
   * @param {string} description
   * @param {{ when?: string | undefined }} [options]
   */
  constructor(name, description, options = {}) {
    if (typeof options !== 'object') throw new TypeError(`Give the condition of goal '${name}' as { when: '…' }`);
    this.name = requireText("A goal's name", name);
    this.description = requireText(`The description of goal '${name}'`, description);
    if (options.when != null) this.when = requireText(`The condition of goal '${name}'`, options.when);
    if (name.includes(':')) throw new TypeError(`A goal's name cannot contain a colon: '${name}'`);
    Object.freeze(this);
  }
}

/** @type {typeof import('./index.js').callTags} */
export function callTags({ agentId, promptVersion, goals = [], accountId, agentName, dimensions, scenario }) {
  const tags = [`agent_id:${requireText('agentId', agentId)}`];
  if (promptVersion != null) tags.push(`prompt_version:${requireText('promptVersion', promptVersion)}`);
  if (accountId != null) tags.push(`account_id:${requireText('accountId', accountId)}`);
  if (agentName != null) tags.push(`agent_name:${requireText('agentName', agentName)}`);
  if (scenario != null) tags.push('simulated:true', `scenario:${requireText('scenario', scenario)}`);

  const names = new Set();
  for (const goal of goals) {
    // A plain object passes for a Goal in TypeScript, without having been checked.
    const { name, description, when } = new Goal(goal.name, goal.description, goal);
    if (names.has(name)) throw new TypeError(`Two goals are named '${name}'`);
    names.add(name);
    tags.push(`goal:${name}:${description}`);
    if (when) tags.push(`goal_when:${name}:${when}`);
  }
  return [...tags, ...dimensionTags(Object.entries(dimensions ?? {}))];
}

/**
 * A value that is null or empty is left out, since many calls lack one.
 *
 * @param {[string, unknown][]} entries
 */
function dimensionTags(entries) {
  if (entries.length > MOST_DIMENSIONS) throw new TypeError(`A call can have at most ${MOST_DIMENSIONS} dimensions`);
  return entries.flatMap(([name, value]) => {
    const key = requireText("A dimension's key", name);
    if (key.includes(':') || OWN_KEYS.includes(key.toLowerCase()) || key.length > LONGEST_KEY) {
      throw new TypeError(`A dimension's key cannot be '${key}': it has a colon, is reserved or is too long`);
    }
    if (!['string', 'number', 'boolean'].includes(typeof (value ?? ''))) {
      throw new TypeError(`Dimension '${key}' must be a string, a number or a boolean`);
    }
    const text = String(value ?? '').trim();
    if (text.length > LONGEST_VALUE) {
      throw new TypeError(`Dimension '${key}' is over the limit of ${LONGEST_VALUE} characters`);
    }
    return text ? [`${key}:${text}`] : [];
  });
}

/**
 * @param {string} what
 * @param {unknown} value
 */
export function requireText(what, value) {
  if (typeof value !== 'string' || !value.trim()) {
    throw new TypeError(`${what} must be a non-empty string, not ${JSON.stringify(value)}`);
  }
  return value.trim();
}
