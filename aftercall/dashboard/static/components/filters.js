/** Filters. Each keeps its value in the address. */
import { useVersions } from "../lib/choices.js";
import { html, useEffect, useState } from "../lib/preact.js";
import { DEFAULT_RANGE, RANGES, useRange } from "../lib/range.js";
import { here, setFilter, useParams } from "../lib/router.js";
import { Button, Input, Select } from "./controls.js";
import { Icon } from "./icon.js";
import { Empty } from "./states.js";

export function Filter({ name, ...select }) {
  const value = useParams()[name];
  return html`
    <${Select} value=${value} data-set=${!!value} onChange=${(next) => setFilter({ [name]: next })} ...${select} />
  `;
}

export function RangeFilter() {
  const { name, from, to, filter } = useRange();
  function choose(range) {
    const from = range === "custom" ? filter.startedFrom?.slice(0, 10) : null;
    setFilter({ range: range === DEFAULT_RANGE ? null : range, from, to: null });
  }
  return html`
    <${Select} label="Time range" value=${name} options=${RANGES} onChange=${choose} />
    ${
      name === "custom" &&
      html`
        <${Input}
          type="date"
          aria-label="First day, UTC"
          defaultValue=${from}
          max=${to}
          onChange=${(from) => setFilter({ from })}
        />
        <${Input}
          type="date"
          aria-label="Last day, UTC"
          defaultValue=${to}
          min=${from}
          onChange=${(to) => setFilter({ to })}
        />
      `
    }
  `;
}

function VersionFilter({ agentId }) {
  const options = (useVersions(agentId).data ?? []).map(({ id, label }) => [id, label]);
  return html`
    <${Filter} name="version" label="Prompt version" blank="All versions" options=${options} />
  `;
}

export const ScopeFilters = ({ agentId, children }) => html`
  <div class="row">
    <${RangeFilter} />
    ${
      agentId &&
      html`
        <${VersionFilter} agentId=${agentId} />
      `
    }${children}
  </div>
`;

/** A search reads every transcript in range, so it waits for Enter. */
export function SearchFilter() {
  const { q = "" } = useParams();
  const [text, setText] = useState(q);
  useEffect(() => setText(q), [q]);
  function type(next) {
    setText(next);
    if (!next) setFilter({ q: null });
  }
  function submit(event) {
    event.preventDefault();
    setFilter({ q: text.trim() });
  }
  return html`
    <form class="search" role="search" onSubmit=${submit}>
      <${Icon} name="search" />
      <${Input}
        type="search"
        aria-label="Search calls"
        placeholder="Search transcripts or ids"
        maxlength="200"
        value=${text}
        onChange=${type}
      />
      <kbd>${text.trim() === q ? "/" : "Enter"}</kbd>
    </form>
  `;
}

export function NoCalls({ title = "No calls match" }) {
  const bounded = useRange().name !== "all";
  const widen = html`
    <${Button} href=${here({ range: "all", from: null, to: null, after: null })}>Show all time<//>
  `;
  return html`
    <${Empty} title=${title} action=${bounded && widen}>${bounded && "Calls outside the time range are not shown."}<//>
  `;
}
