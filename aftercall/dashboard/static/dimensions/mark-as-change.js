/** Lets an experiment's arms differ in the dimension that a winner was withheld for. */
import { ActionButton } from "../components/controls.js";
import { gql, mutate } from "../lib/api.js";
import { html } from "../lib/preact.js";

const MARK = gql`mutation MarkAsChange($id: ID!, $keys: [String!]!) {
  experimentUpdate(id: $id, input: { changeKeys: $keys }) { userErrors { message } }
}`;

export const MarkAsChange = ({ experiment: { id, changeKeys }, dimension }) => html`
  <div>
    <${ActionButton} action=${() => mutate(MARK, { id, keys: [...changeKeys, dimension] })}>
      “${dimension}” is part of the change
    <//>
  </div>
`;
