import { Ago, Chip, Moment } from "../../components/chips.js";
import { Code } from "../../components/code.js";
import { Button } from "../../components/controls.js";
import { ConfirmButton, DialogButton } from "../../components/dialog.js";
import { Filter } from "../../components/filters.js";
import { Card } from "../../components/page.js";
import { Empty, Loaded, Notice } from "../../components/states.js";
import { Pager, Table, Titled } from "../../components/table.js";
import { gql, mutate } from "../../lib/api.js";
import { me, ROLES } from "../../lib/me.js";
import { html, useState } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { useParams } from "../../lib/router.js";
import { NewToken } from "./new-token.js";
import { TeamPage } from "./team.js";

const TOKENS = gql`query Tokens($active: Boolean!, $after: String) {
  tokens(active: $active, after: $after) {
    nodes { id name role accountId status createdAt createdBy expiresAt revokedAt } pageInfo { ...More }
  }
}`;
const REVOKE = gql`mutation RevokeToken($id: ID!) { tokenRevoke(id: $id) { userErrors { message } } }`;

const isInUse = ({ id }) => id === me.get().tokenId;

function Revoke({ token }) {
  const effects = [
    "It stops working within 5 seconds. This cannot be undone.",
    token.role === "INGEST" && "Calls that are still sent with it are refused.",
    isInUse(token) && "You are signed in with it, so you will be signed out.",
  ];
  return html`
    <${ConfirmButton}
      danger
      kind="quiet"
      question="Revoke “${token.name}”?"
      submit="Revoke token"
      consequence=${effects.filter(Boolean).join(" ")}
      action=${() => mutate(REVOKE, { id: token.id })}
    >
      Revoke
    <//>
  `;
}

const columns = (active) => [
  {
    title: "Name",
    kind: "fill",
    cell: (token) => html`
      <${Titled}
        title=${token.name}
        note=${isInUse(token) ? "You are signed in with it" : token.accountId && `Only the account ${token.accountId}`}
      />
    `,
  },
  {
    title: "Role",
    cell: ({ role }) => html`
      <${Chip} tone=${role === "ADMIN" && "warn"} title=${ROLES[role].about}>${ROLES[role].text}<//>
    `,
  },
  {
    title: "Created",
    kind: "optional muted",
    cell: ({ createdAt, createdBy }) => html`
      <${Ago} time=${createdAt} />
      <small class="clip" title=${createdBy}>by ${createdBy}</small>
    `,
  },
  {
    title: active ? "Expires" : "Ended",
    kind: active ? "optional muted" : "muted",
    cell: ({ expiresAt, revokedAt }) =>
      revokedAt || expiresAt
        ? html`
            ${!active && (revokedAt ? "Revoked " : "Expired ")}
            <${Moment} time=${revokedAt ?? expiresAt} />
          `
        : "Never",
  },
  active && {
    title: "Action",
    cell: (token) => html`
      <${Revoke} token=${token} />
    `,
  },
];

/** On the page and not in a dialog, which a stray click would close. */
const Secret = ({ made: { token, secret }, onDone }) => html`
  <${Card}
    title="Copy the new token now"
    about="It is shown only this once. If it is lost, revoke it and create another."
    actions=${html`
      <${Button} kind="primary" onClick=${onDone}>Done<//>
    `}
  >
    <${Code} title=${token.name} text=${secret} />
  <//>
`;

export function TokensPage() {
  const { show, after } = useParams();
  const active = show !== "ended";
  const query = useQuery(TOKENS, { active, after });
  const [made, setMade] = useState(null);
  const isOpen = me.get().name === "localhost";
  const dialog = (close) => html`
    <${NewToken} onMade=${setMade} onClose=${close} />
  `;
  const actions = html`
    <${Filter} name="show" label="Show" blank="Active" options=${[["ended", "Revoked or expired"]]} />
    <${DialogButton} kind="primary" icon="plus" disabled=${isOpen} dialog=${dialog}>New token<//>
  `;
  const empty = html`
    <${Empty} icon="team" title=${active ? "No active tokens" : "No token has been revoked or has expired"}>
      ${active && "Give each person, customer and agent a token of its own, with only the role that it needs."}
    <//>
  `;
  return html`
    <${TeamPage} tab="tokens" actions=${actions}>
      ${
        isOpen &&
        html`
          <${Notice} tone="warn">
            Anyone on this machine may do everything, so a token would limit no one. To create tokens, set${" "}
            <code>AFTERCALL_API_TOKEN</code>
            ${" "}and restart the server.
          <//>
        `
      }
      ${
        made &&
        html`
          <${Secret} made=${made} onDone=${() => setMade(null)} />
        `
      }
      <${Loaded} query=${query}>
        ${({ tokens }) => html`
          <${Card} flush>
            <${Table} label="Tokens" rows=${tokens.nodes} columns=${columns(active)} empty=${empty} />
            <${Pager} pageInfo=${tokens.pageInfo} />
          <//>
        `}
      <//>
    <//>
  `;
}
