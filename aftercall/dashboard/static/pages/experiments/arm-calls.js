/** Every call of one arm. It is shown in place of a row's details. */
import { CallTable } from "../../components/calls.js";
import { Card } from "../../components/page.js";
import { Empty, Loaded } from "../../components/states.js";
import { gql } from "../../lib/api.js";
import { html } from "../../lib/preact.js";
import { useQuery } from "../../lib/query.js";
import { here, useParams } from "../../lib/router.js";

export const NO_ROW = "none";
export const armCallsHref = (side) => here({ row: NO_ROW, arm: side === "A" ? "A" : null, outcome: null, after: null });

gql`fragment AllOfArm on Arm {
  sessions(first: 25, after: $after) { ...CallPage nodes { agent { id name } } }
}`;
const CALLS = gql`query ArmCalls($id: ID!, $isA: Boolean!, $after: String) {
  experiment(id: $id) { armA @include(if: $isA) { ...AllOfArm } armB @skip(if: $isA) { ...AllOfArm } }
}`;

export function ArmCalls({ experiment }) {
  const { arm, after } = useParams();
  const isA = arm === "A";
  const query = useQuery(CALLS, { id: experiment.id, isA, after });
  const empty = html`
    <${Empty} title="This arm has no calls in the window" />
  `;
  return html`
    <${Card} flush title="Calls of ${experiment[isA ? "armA" : "armB"].label}">
      <${Loaded} query=${query}>
        ${({ experiment: found }) =>
          found &&
          html`
            <${CallTable} page=${(found.armA ?? found.armB).sessions} withAgent empty=${empty} />
          `}
      <//>
    <//>
  `;
}
