/** Connecting a hosted platform, and how fetching from it is going. docs/platforms.md says the same at length. */
import { Code } from "../components/code.js";
import { Facts } from "../components/page.js";
import { Notice } from "../components/states.js";
import { gql } from "../lib/api.js";
import { agentName, ago, count } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { href } from "../lib/router.js";

export const PLATFORMS = gql`query Platforms { platforms {
  name title webhookPath secretSetting hasSecret keySetting
  fetching { checkedAt fetchedCalls skippedCalls isFailing lastError lastErrorAt }
} }`;

const ARRIVED = gql`query PlatformAgents($name: String!) {
  sessions(first: 100, filter: { dimensions: [{ key: "framework", values: [$name] }] }) {
    nodes { agent { id name goals { name } } }
  }
}`;

const STEPS = {
  vapi: {
    url: "Paste this as the assistant’s Server URL, and keep end-of-call-report among its server messages.",
    secret: "Give Vapi that token, or an Ingest token from Team, as the server’s bearer token, or in the header X-Vapi-Secret.",
  },
  retell: {
    url: "Paste this as the webhook URL of the agent, or of the whole account.",
    secret: "Its value is the Retell API key that is marked as the webhook key.",
  },
  elevenlabs: {
    url: "Create a post-call webhook with this URL in the workspace’s settings, signed with HMAC.",
    secret: "Its value is the secret that ElevenLabs shows when the webhook is created.",
  },
};

function Fetching({ platform: { title, keySetting, fetching } }) {
  if (!fetching)
    return html`
      <p class="muted">
        A call that ends while this server is down may never be sent again. Set <code>${keySetting}</code>, and the
        server fetches what it missed.
      </p>
    `;
  const facts = [
    [`Last asked ${title}`, ago(fetching.checkedAt)],
    ["Calls fetched", count(fetching.fetchedCalls)],
    ["Calls skipped", count(fetching.skippedCalls)],
  ];
  return html`
    <${Facts} facts=${facts} />
    ${
      fetching.lastError &&
      html`
        <${Notice} tone=${fetching.isFailing ? "bad" : "info"}>
          ${`${fetching.isFailing ? "Fetching is failing" : "Last error"}, ${ago(fetching.lastErrorAt)}: `}
          ${fetching.lastError}
        <//>
      `
    }
  `;
}

function NextStep({ platform: { name, title } }) {
  const calls = useQuery(ARRIVED, { name }).data?.sessions.nodes ?? [];
  const agents = [...new Map(calls.map(({ agent }) => [agent?.id, agent])).values()];
  if (!calls.length)
    return html`
      <p class="muted">${title} sends no goals. Once its first call has arrived, set them on the agent.</p>
    `;
  return agents
    .filter((agent) => agent && !agent.goals.length)
    .map(
      (agent) => html`
        <${Notice}>
          ${`Calls from ${agentName(agent)} are arriving, but it has no goals to judge them by. `}
          <a href=${href(["agents", agent.id, "goals"])}>Set its goals</a>
        <//>
      `,
    );
}

export const PlatformSetup = ({ platform }) => html`
  <p class="muted">${STEPS[platform.name].url} ${platform.title} must be able to reach the address.</p>
  <${Code} title="Webhook URL" text=${location.origin + platform.webhookPath} />
  <${Notice} tone=${platform.hasSecret ? "good" : "warn"}>
    ${platform.hasSecret ? "Webhooks are checked against " : "Before you open this server to the internet, set "}
    <code>${platform.secretSetting}</code>
    ${`. ${STEPS[platform.name].secret}`}
  <//>
  <${Fetching} platform=${platform} />
  <${NextStep} platform=${platform} />
`;
