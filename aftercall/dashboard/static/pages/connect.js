import { Code } from "../components/code.js";
import { Choice } from "../components/controls.js";
import { Card, Page } from "../components/page.js";
import { html } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { setParams, useParams } from "../lib/router.js";
import { savedToken } from "../lib/token.js";
import { PLATFORMS, PlatformSetup } from "./platforms.js";
import { recipes } from "./recipes.js";

const Recipe = ({ recipe, guarded }) => html`
  <p class="muted">${recipe.note}</p>
  ${recipe.snippets.map(
    (snippet) => html`
      <${Code} ...${snippet} />
    `,
  )}
  ${
    guarded &&
    html`
      <small>
        AFTERCALL_API_TOKEN may do everything. Give your agents a token that can only send calls: an Ingest token, which
        an admin creates under Team, or the server's AFTERCALL_INGEST_TOKEN.
      </small>
    `
  }
`;

export function Recipes() {
  const { client } = useParams();
  const guarded = !!savedToken();
  const all = recipes(location.origin, guarded);
  const platforms = useQuery(PLATFORMS).data?.platforms ?? [];
  const platform = platforms.find(({ title }) => title === client);
  const recipe = all.find(({ name }) => name === client) ?? all[0];
  const names = [...all.map(({ name }) => name), ...platforms.map(({ title }) => title)];
  return html`
    <${Card}>
      <${Choice}
        label="Client"
        value=${platform?.title ?? recipe.name}
        options=${names.map((name) => [name, name])}
        onChange=${(client) => setParams({ client })}
      />
      ${
        platform
          ? html`
              <${PlatformSetup} platform=${platform} />
            `
          : html`
              <${Recipe} recipe=${recipe} guarded=${guarded} />
            `
      }
    <//>
    <${Card} title="Write goals that a transcript can show">
      <p class="muted">
        ${"A goal is the tag "}
        <code>goal:name:description</code>
        ${`. The judge reads the messages and tool results, and nothing else. It can check “the agent confirms the account
        number before any change”. “The CRM is updated” always reads unmet, unless a tool result says so.`}
      </p>
    <//>
  `;
}

export const ConnectPage = () => html`
  <${Page} narrow title="Connect an agent" trail=${[["Agents", ["agents"]]]}><${Recipes} /><//>
`;
