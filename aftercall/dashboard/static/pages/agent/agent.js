import { Ago } from "../../components/chips.js";
import { Tabs } from "../../components/controls.js";
import { scopedHref } from "../../components/filters.js";
import { NotFound, Page } from "../../components/page.js";
import { Loaded } from "../../components/states.js";
import { gql } from "../../lib/api.js";
import { agentName } from "../../lib/format.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { useParams } from "../../lib/router.js";
import { CallBrowser } from "../calls.js";
import { GoalsTab } from "./goals.js";
import { MetricsTab } from "./metrics.js";
import { OverviewTab } from "./overview.js";
import { VersionsTab } from "./versions.js";

const AGENT = gql`query Agent($id: ID!) {
  agent(id: $id) { id name lastCallAt goals { name description when } }
}`;

const TABS = [
  { id: "overview", text: "Overview", content: OverviewTab },
  {
    id: "calls",
    text: "Calls",
    content: ({ agent }) => html`
      <${CallBrowser} agentId=${agent.id} />
    `,
  },
  { id: "metrics", text: "Latency and cost", content: MetricsTab },
  { id: "versions", text: "Prompt versions", content: VersionsTab },
  { id: "goals", text: "Conversation Goals", content: GoalsTab },
];

export function AgentPage({ id, tab = "overview" }) {
  useParams(); // The tabs carry the filters.
  const query = useQuery(AGENT, { id });
  const agent = query.data?.agent;
  const current = TABS.find((known) => known.id === tab);
  if (agent === null || !current)
    return html`
      <${NotFound} what=${current && "agent"} />
    `;
  const tabs = TABS.map((entry) => ({ ...entry, href: scopedHref(["agents", id, entry.id]) }));
  return html`
    <${Page}
      title=${agentName(agent ?? { id })}
      trail=${[["Agents", ["agents"]]]}
      badges=${
        agent?.name &&
        html`
          <code class="muted optional">${id}</code>
        `
      }
      actions=${
        agent?.lastCallAt &&
        html`
          <span class="muted optional">
            Last call${" "}
            <${Ago} time=${agent.lastCallAt} />
          </span>
        `
      }
      tabs=${html`
        <${Tabs} label="Agent" tabs=${tabs} current=${tab} />
      `}
    >
      <${Loaded} query=${query}>
        ${() => html`
          <${current.content} agent=${agent} />
        `}
      <//>
    <//>
  `;
}
