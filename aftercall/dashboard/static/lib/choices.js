/** The lists that filters and forms choose from. */
import { gql } from "./api.js";
import { useAll } from "./query.js";

gql`fragment More on PageInfo { hasNextPage endCursor }`;

const AGENTS = gql`query AgentChoices($after: String) {
  agents(first: 100, after: $after) { nodes { id name } pageInfo { ...More } }
}`;
const AGENT_GOALS = gql`query GoalChoices($after: String) {
  agents(first: 100, after: $after) { nodes { id name goalNames } pageInfo { ...More } }
}`;
const VERSIONS = gql`query VersionChoices($id: ID!, $withCalls: Boolean!, $after: String) {
  agent(id: $id) {
    promptVersions(deployed: true, first: 100, after: $after) {
      nodes { id label ... @include(if: $withCalls) { sessionCount lastCallAt } } pageInfo { ...More }
    }
  }
}`;
const MONITORS = gql`query MonitorChoices($after: String) {
  monitors(first: 100, after: $after) { nodes { id name kind agentIds } pageInfo { ...More } }
}`;
const EXPERIMENTS = gql`query ExperimentChoices($after: String) {
  experiments(first: 100, after: $after) { nodes { id name } pageInfo { ...More } }
}`;

export const useAgents = () => useAll(AGENTS, {}, (data) => data.agents);
export const useAgentsWithGoals = () => useAll(AGENT_GOALS, {}, (data) => data.agents);
export const useVersions = (id, { withCalls = false } = {}) =>
  useAll(VERSIONS, { id, withCalls }, (data) => data.agent?.promptVersions);
export const useMonitors = () => useAll(MONITORS, {}, (data) => data.monitors);
export const useExperiments = () => useAll(EXPERIMENTS, {}, (data) => data.experiments);
