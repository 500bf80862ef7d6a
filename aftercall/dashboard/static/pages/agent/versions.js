import { Ago, Chip, Moment } from "../../components/chips.js";
import { Button, Select } from "../../components/controls.js";
import { Card, CountLink } from "../../components/page.js";
import { Empty, Loaded, Notice } from "../../components/states.js";
import { Pager, Table } from "../../components/table.js";
import { gql } from "../../lib/api.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { here, href, setParams, useParams } from "../../lib/router.js";
import { rateCell } from "./completion.js";
import { Diff } from "./diff.js";
import { DraftChip, TestedVersions } from "./test-results.js";

const VERSIONS = gql`query Versions($id: ID!, $after: String) {
  agent(id: $id) {
    promptVersionHint
    promptVersions(first: 20, after: $after) {
      nodes { id label deployed derived sessionCount firstCallAt lastCallAt completionRate }
      pageInfo { ...More }
    }
  }
}`;
const PROMPTS = gql`query Prompts($a: ID!, $b: ID!) {
  a: promptVersion(id: $a) { id label prompt deployed firstCallAt }
  b: promptVersion(id: $b) { id label prompt deployed firstCallAt }
}`;

const Label = ({ version }) => html`
  <span class="chips">
    <strong class="clip">${version.label}</strong>
    <${DraftChip} version=${version} />
    ${
      version.derived &&
      html`
        <${Chip} title="No call named it, so the label is a fingerprint of the system prompt.">Derived<//>
      `
    }
  </span>
`;

// A version's figures cover its real calls of all time, whatever the filters of the other tabs.
const VERSION_CALLS = { range: "all", from: null, to: null, test: "no", status: "ENDED" };

const columns = (agentId) => [
  {
    title: "Version",
    kind: "fill",
    cell: (version) => html`
      <${Label} version=${version} />
    `,
  },
  {
    title: "Calls",
    kind: "number",
    cell: ({ id, sessionCount }) => html`
      <${CountLink}
        calls=${sessionCount}
        href=${href(["agents", agentId, "calls"], { ...VERSION_CALLS, version: id })}
      />
    `,
  },
  { title: "Completion rate", cell: rateCell },
  {
    title: "First call",
    kind: "number optional muted",
    cell: (version) => html`
      <${Moment} time=${version.firstCallAt} />
    `,
  },
  {
    title: "Last call",
    kind: "number optional muted",
    cell: (version) => html`
      <${Ago} time=${version.lastCallAt} />
    `,
  },
];

/** The version listed after another is the one that came before it. With none on this page, it stands alone. */
const previous = (versions, id) => versions.find((_, at) => versions[at - 1]?.id === id)?.id ?? id;

function Prompts({ a, b }) {
  const missing = [a, b].find((version) => version.prompt == null);
  if (missing)
    return html`
      <${Empty} icon="info" title="The calls of ${missing.label} sent no system prompt" />
    `;
  return html`
    <${Diff} before=${a.prompt} after=${b.prompt} />
  `;
}

function Comparison({ agentId, versions }) {
  const { b = versions[0].id, a = previous(versions, b) } = useParams();
  const query = useQuery(PROMPTS, { a, b });
  const pair = [query.data?.a, query.data?.b].filter(Boolean);
  const options = [...new Map([...versions, ...pair].map(({ id, label }) => [id, label]))];
  const canTest = a !== b && pair.length === 2 && pair.every((version) => version.deployed);
  const [start] = pair.map((version) => version.firstCallAt).sort();
  const actions = html`
    <${Select} label="Old version" value=${a} options=${options} onChange=${(a) => setParams({ a, b })} />
    <span class="muted">to</span>
    <${Select} label="New version" value=${b} options=${options} onChange=${(b) => setParams({ a, b })} />
    ${
      canTest &&
      html`
        <${Button} needs="EDIT" icon="experiments" href=${href(["experiments", "new"], { agent: agentId, a, b, start })}>
          Compare results
        <//>
      `
    }
  `;
  return html`
    <${Card} flush title=${a === b ? "System prompt" : "What changed"} actions=${actions}>
      <${Loaded} query=${query}>
        ${(data) => html`
          <${Prompts} ...${data} />
        `}
      <//>
    <//>
  `;
}

export function VersionsTab({ agent: { id } }) {
  const query = useQuery(VERSIONS, { id, after: useParams().after });
  const empty = html`
    <${Empty} title="No prompt versions">Tag calls with prompt_version:label, or send their system prompt.<//>
  `;
  return html`
    <${Loaded} query=${query}>
      ${({
        agent: {
          promptVersionHint,
          promptVersions: { nodes, pageInfo },
        },
      }) => html`
        ${
          promptVersionHint &&
          html`
            <${Notice}>${promptVersionHint}<//>
          `
        }
        <${Card}
          flush
          title="Versions"
          about="Real calls, over all time. Versions may have met different callers, so use an experiment to name a winner."
        >
          <${Table}
            label="Prompt versions"
            rows=${nodes}
            columns=${columns(id)}
            empty=${empty}
            link=${({ id }) => here({ a: null, b: id })}
          />
          <${Pager} pageInfo=${pageInfo} />
        <//>
        <${TestedVersions} agentId=${id} />
        ${
          nodes.length > 0 &&
          html`
            <${Comparison} agentId=${id} versions=${nodes} />
          `
        }
      `}
    <//>
  `;
}
