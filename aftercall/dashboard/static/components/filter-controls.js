/** The inputs of the filter bar. Each change is a step that Back undoes. */
import { useAgents, useGoalNames, useVersionLabel, useVersionOptions } from "../lib/choices.js";
import { agentName } from "../lib/format.js";
import { classes, html, useEffect, useLayoutEffect, useRef, useState } from "../lib/preact.js";
import { bounds, DEFAULT_RANGE, isDay, RANGES } from "../lib/range.js";
import { setFilter, useParams } from "../lib/router.js";
import { Input, Select } from "./controls.js";
import { Icon } from "./icon.js";

/** A choice that is kept in the parameter `name`. A `value` that is passed, even an undefined one, is shown instead. */
export function Filter({ name, ...select }) {
  const { value } = { value: useParams()[name], ...select };
  return html`
    <${Select} data-set=${!!value} onChange=${(next) => setFilter({ [name]: next })} ...${select} value=${value} />
  `;
}

function DayFilter({ name, day = "", ...input }) {
  const element = useRef(null);
  // The box is left alone while it holds a year that is half typed, which is a date too.
  useLayoutEffect(() => {
    if (element.current.value !== day) element.current.value = day;
  }, [day]);
  function choose({ target: { value, validity } }) {
    if (isDay(value) || !(value || validity.badInput)) setFilter({ [name]: value });
  }
  return html`
    <input type="date" ref=${element} onInput=${choose} ...${input} />
  `;
}

export function RangeFilter({ range = DEFAULT_RANGE, from, to }) {
  function choose(next) {
    const first = next === "custom" ? bounds({ range }).startedFrom?.slice(0, 10) : null;
    setFilter({ range: next === DEFAULT_RANGE ? null : next, from: first, to: null });
  }
  return html`
    <${Select} label="Time range" value=${range} options=${RANGES} onChange=${choose} />
    ${
      range === "custom" &&
      html`
        <${DayFilter} name="from" day=${from} max=${to} aria-label="First day, UTC" />
        <${DayFilter} name="to" day=${to} min=${from} aria-label="Last day, UTC" />
        <span class="muted">${from > to ? "The last day is before the first" : "UTC"}</span>
      `
    }
  `;
}

export function AgentFilter() {
  const options = (useAgents({ late: true }).data ?? []).map((agent) => [agent.id, agentName(agent)]);
  // A version belongs to one agent.
  const choose = (agent) => setFilter({ agent, version: null });
  return html`
    <${Filter} name="agent" label="Agent" blank="All agents" options=${options} onChange=${choose} />
  `;
}

export function VersionFilter({ chosen, agentId }) {
  // A fleet has thousands of versions, so they are read only when someone reaches for the list.
  const [ofEveryAgent, setOfEveryAgent] = useState(false);
  const reach = () => setOfEveryAgent(true);
  const listed = useVersionOptions(agentId, { ofEveryAgent });
  const isUnlisted = !!chosen && (listed ? !listed.some(([id]) => id === chosen) : !agentId);
  const label = useVersionLabel(isUnlisted && chosen);
  const options = [...(listed ?? []), ...(isUnlisted ? [[chosen, label]] : [])];
  return html`
    <${Filter} name="version" label="Prompt version" blank="All versions" options=${options} onPointerEnter=${reach} onFocus=${reach} />
  `;
}

export function GoalFilter({ agentId }) {
  const options = useGoalNames(agentId).map((name) => [name, name]);
  return html`
    <${Filter} name="goal" label="Goal" blank="Any goal" options=${options} />
  `;
}

/** It applies on Enter, since a search reads every transcript in range. */
export function TextFilter({ name, label, prefix, isSearch, ...input }) {
  const applied = useParams()[name] ?? "";
  const [text, setText] = useState(applied);
  useEffect(() => setText(applied), [applied]);
  function type(next) {
    setText(next);
    if (!next) setFilter({ [name]: null });
  }
  function submit(event) {
    event.preventDefault();
    setFilter({ [name]: text.trim() });
  }
  const hint = text.trim() === applied ? isSearch && "/" : "Enter";
  return html`
    <form
      class=${classes("text-filter", isSearch && "search")}
      role=${isSearch && "search"}
      data-set=${!!applied}
      onSubmit=${submit}
    >
      ${
        isSearch
          ? html`
              <${Icon} name="search" />
            `
          : prefix
      }
      <${Input} type="search" name=${name} aria-label=${label} value=${text} onChange=${type} ...${input} />
      ${
        hint &&
        html`
          <kbd>${hint}</kbd>
        `
      }
    </form>
  `;
}
