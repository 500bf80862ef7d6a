/** The lists that filters and forms choose from. */
import { gql } from "./api.js";
import { agentName } from "./format.js";
import { may } from "./me.js";
import { useAll, useQuery } from "./query.js";

gql`fragment More on PageInfo { hasNextPage endCursor }`;

const AGENTS = gql`query AgentChoices($after: String) {
  agents(first: 100, after: $after) { nodes { id name } pageInfo { ...More } }
}`;
const AGENT_GOALS = gql`query GoalChoices($after: String) {
  agents(first: 100, after: $after) { nodes { id name goalNames } pageInfo { ...More } }
}`;
const VERSIONS = gql`query VersionChoices($id: ID!, $after: String) {
  agent(id: $id) {
    promptVersions(deployed: true, first: 100, after: $after) {
      nodes { id label sessionCount lastCallAt } pageInfo { ...More }
    }
  }
}`;
const LATEST_VERSIONS = gql`query LatestVersions {
  agents(first: 100) { nodes { id name promptVersions(first: 20) { nodes { id label } } } }
}`;
const AGENT_VERSIONS = gql`query AgentVersions($id: ID!, $after: String) {
  agent(id: $id) { promptVersions(first: 100, after: $after) { nodes { id label } pageInfo { ...More } } }
}`;
const VERSION = gql`query VersionLabel($id: ID!) { promptVersion(id: $id) { label agent { id name } } }`;
export const GOAL_NAMES = gql`query GoalNames($id: ID!) { agent(id: $id) { goalNames } }`;
const MONITORS = gql`query MonitorChoices($after: String) {
  monitors(first: 100, after: $after) { nodes { id name kind agentIds enabled } pageInfo { ...More } }
}`;
const EXPERIMENTS = gql`query ExperimentChoices($after: String) {
  experiments(first: 100, after: $after) { nodes { id name } pageInfo { ...More } }
}`;

export const useAgents = (options) => useAll(AGENTS, {}, (data) => data.agents, options);
export const useAgentsWithGoals = (options) => useAll(AGENT_GOALS, {}, (data) => data.agents, options);
export const useVersions = (id) => useAll(VERSIONS, { id }, (data) => data.agent?.promptVersions);
export const useMonitors = () => useAll(MONITORS, {}, (data) => data.monitors);
export const useExperiments = () => useAll(EXPERIMENTS, {}, (data) => data.experiments, { skip: !may("READ_ALL") });

const withAgent = (agent, label) => `${agentName(agent)} · ${label}`;

/** The [id, text] of one agent's versions, or else, if asked, of every agent's latest. Undefined until they are known. */
export function useVersionOptions(id, { ofEveryAgent = false } = {}) {
  const own = useAll(AGENT_VERSIONS, { id }, (data) => data.agent?.promptVersions, { skip: !id, live: true, late: true });
  const latest = useQuery(LATEST_VERSIONS, {}, { skip: !!id || !ofEveryAgent, live: false });
  if (id) return own.data?.map((version) => [version.id, version.label]);
  return latest.data?.agents.nodes.flatMap((agent) =>
    agent.promptVersions.nodes.map((version) => [version.id, withAgent(agent, version.label)]),
  );
}

export function useVersionLabel(id) {
  const { data, stale } = useQuery(VERSION, { id }, { skip: !id, live: false });
  if (stale || !data) return "…";
  return data.promptVersion ? withAgent(data.promptVersion.agent, data.promptVersion.label) : "Unknown version";
}

/** One agent's goals, or else everyone's. */
export function useGoalNames(id) {
  const own = useQuery(GOAL_NAMES, { id }, { skip: !id, late: true });
  const all = useAgentsWithGoals({ skip: !!id, late: true });
  if (id) return own.data?.agent?.goalNames ?? [];
  return [...new Set(all.data?.flatMap((agent) => agent.goalNames))].sort();
}
