export class Goal {
  /**
   * @param {string} name
   * @param {string} description
   */
  constructor(name, description) {
    this.name = requireText("A goal's name", name);
    this.description = requireText(`The description of goal '${name}'`, description);
    if (name.includes(':')) throw new TypeError(`A goal's name cannot contain a colon: '${name}'`);
    Object.freeze(this);
  }
}

/** @type {typeof import('./index.js').callTags} */
export function callTags({ agentId, promptVersion, goals = [], accountId, agentName }) {
  const tags = [`agent_id:${requireText('agentId', agentId)}`];
  if (promptVersion != null) tags.push(`prompt_version:${requireText('promptVersion', promptVersion)}`);
  if (accountId != null) tags.push(`account_id:${requireText('accountId', accountId)}`);
  if (agentName != null) tags.push(`agent_name:${requireText('agentName', agentName)}`);

  const names = new Set();
  for (const goal of goals) {
    // A plain object passes for a Goal in TypeScript, without having been checked.
    const { name, description } = new Goal(goal.name, goal.description);
    if (names.has(name)) throw new TypeError(`Two goals are named '${name}'`);
    names.add(name);
    tags.push(`goal:${name}:${description}`);
  }
  return tags;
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
