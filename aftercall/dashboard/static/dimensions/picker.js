/** Choosing calls by their dimensions, in the filter bar and in forms. */
import { Button, Checklist, Field, Input } from "../components/controls.js";
import { Dialog } from "../components/dialog.js";
import { describeDimension, NO_VALUE, useDimensionKeys, withDimension } from "../lib/dimensions.js";
import { plural } from "../lib/format.js";
import { html, useId, useState } from "../lib/preact.js";

/** Any key may be typed, since one with a value for each call is never suggested. */
export function KeyField({ keys = [], ...input }) {
  const list = useId();
  return html`
    <${Field} label="Dimension">
      <${Input} required maxlength="200" list=${list} ...${input} />
    <//>
    <datalist id=${list}>
      ${keys.map(
        ({ key }) => html`
          <option key=${key} value=${key} />
        `,
      )}
    </datalist>
  `;
}

function Picker({ filters, edited, agentId, among, onChange, onClose }) {
  const keys = useDimensionKeys(agentId, among, { live: false, withValues: true }).data?.dimensionKeys;
  const [key, setKey] = useState(edited.key);
  const [chosen, setChosen] = useState(edited.values);
  const [typed, setTyped] = useState("");
  const suggested = keys?.find((each) => each.key === key.trim())?.values;
  const calls = new Map(suggested?.map(({ value, calls }) => [value, plural(calls, "recent call")]));
  const listed = new Set([...calls.keys(), ...(key === edited.key ? edited.values : []), ...(suggested ? [""] : [])]);
  const options = [...listed].map((value) => ({ value, text: value || NO_VALUE, note: calls.get(value) }));
  const values = [...new Set([...chosen, ...(typed.trim() ? [typed.trim()] : [])])];
  function chooseKey(next) {
    setKey(next);
    setChosen([]);
  }
  const apply = async () => onChange(withDimension(withDimension(filters, edited.key, []), key.trim(), values));
  const shortcuts = html`
    <div class="row tight">
      ${keys?.slice(0, 12).map(
        (each) => html`
          <${Button} key=${each.key} onClick=${() => chooseKey(each.key)}>${each.key}<//>
        `,
      )}
    </div>
  `;
  return html`
    <${Dialog} title="Filter by a dimension" submit="Apply" disabled=${!values.length} onSubmit=${apply} onClose=${onClose}>
      <${KeyField} keys=${keys} placeholder="language" value=${key} onChange=${chooseKey} />
      ${!key && shortcuts}
      ${
        options.length > 0 &&
        html`
          <${Checklist} label="Values" options=${options} chosen=${chosen} onChange=${setChosen} />
        `
      }
      <${Field} label=${options.length ? "Another value" : "Value"}>
        <${Input} maxlength="2000" value=${typed} onChange=${setTyped} />
      <//>
    <//>
  `;
}

/** Values are suggested from the calls of `agentId` that the filter `among` leaves. */
export function DimensionFilters({ value: filters = [], onChange, ...calls }) {
  const [edited, setEdited] = useState(null);
  return html`
    ${filters.map(
      (filter) => html`
        <span class="applied-filter" key=${filter.key}>
          <button type="button" title=${describeDimension(filter)} onClick=${() => setEdited(filter)}>
            ${describeDimension(filter)}
          </button>
          <${Button}
            kind="quiet"
            icon="cross"
            label="Remove the filter on ${filter.key}"
            onClick=${() => onChange(withDimension(filters, filter.key, []))}
          />
        </span>
      `,
    )}
    <${Button} icon="plus" onClick=${() => setEdited({ key: "", values: [] })}>Dimension<//>
    ${
      edited &&
      html`
        <${Picker} filters=${filters} edited=${edited} onChange=${onChange} onClose=${() => setEdited(null)} ...${calls} />
      `
    }
  `;
}

export const DimensionsField = ({ hint, ...props }) => html`
  <${Field} group label="Only calls with" hint=${hint}>
    <div class="row tight"><${DimensionFilters} ...${props} /></div>
  <//>
`;
