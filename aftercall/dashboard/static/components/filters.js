/** The filter bar. Each filter keeps its value in the address, and applies only on a page that shows it. */
import { DimensionFilters } from "../dimensions/picker.js";
import { clock } from "../lib/clock.js";
import { readDimensions, spellDimensions } from "../lib/dimensions.js";
import { ENDINGS } from "../lib/metrics.js";
import { may } from "../lib/me.js";
import { html } from "../lib/preact.js";
import { bounds, isDay, RANGES } from "../lib/range.js";
import { currentParams, here, href, setFilter, useParams } from "../lib/router.js";
import { STATUSES } from "./chips.js";
import { Button } from "./controls.js";
import { AgentFilter, Filter, GoalFilter, RangeFilter, TextFilter, VersionFilter } from "./filter-controls.js";
import { Empty, Notice } from "./states.js";

const ENDED = Object.keys(STATUSES).filter((status) => status !== "OPEN");
const STATUS_OPTIONS = [...Object.entries(STATUSES).map(([status, { text }]) => [status, text]), ["ENDED", "Ended"]];
const ENDING_OPTIONS = Object.entries(ENDINGS).map(([reason, { text }]) => [reason, text]);
const TEST_OPTIONS = [
  ["no", "Real calls"],
  ["yes", "Test calls"],
];
const VERDICT_OPTIONS = [
  ["met", "Met"],
  ["unmet", "Unmet"],
  ["judged", "Met or unmet"],
];

const anyText = (text) => text;
const aDay = (text) => (isDay(text) ? text : undefined);
const simplified = (text) => text.toLowerCase().replace(/[^a-z0-9]/g, "");
/** An option may be typed by its value or by its text, in any case. */
export const oneOf = (options) => (text) =>
  options.find((option) => option.some((name) => simplified(name) === simplified(text)))?.[0];

/**
 * To add a filter, add an entry. They are drawn in this order.
 * - `params` reads each of its parameters from the address, and gives undefined for a value that it does not know.
 * - `selects(values, page)` gives its part of the `SessionFilter`.
 * - `control(values, page)` draws it.
 * - A `shared` one is on every page, and goes along in `scopedHref`. A page asks for the others by name.
 */
const FILTERS = {
  range: {
    shared: true,
    params: { range: oneOf(RANGES), from: aDay, to: aDay },
    selects: bounds,
    control: (values) => html`
      <${RangeFilter} ...${values} />
    `,
  },
  agent: {
    params: { agent: anyText },
    selects: () => ({}), // The page asks for that agent's calls instead.
    control: () => html`
      <${AgentFilter} />
    `,
  },
  version: {
    shared: true,
    params: { version: anyText },
    selects: ({ version }) => ({ promptVersionIds: version && [version] }),
    control: ({ version }, { agentId }) => html`
      <${VersionFilter} chosen=${version} agentId=${agentId} />
    `,
  },
  test: {
    shared: true,
    params: { test: oneOf(TEST_OPTIONS) },
    selects: ({ test }) => ({ simulated: test && test === "yes" }),
    control: ({ test }, { withTestCalls }) => html`
      <${Filter}
        name="test"
        label="Real or test calls"
        value=${withTestCalls || test === "yes" ? test : null}
        blank=${withTestCalls ? "Real and test calls" : "Real calls"}
        options=${withTestCalls ? TEST_OPTIONS : TEST_OPTIONS.slice(1)}
      />
    `,
  },
  account: {
    shared: true,
    params: { account: anyText },
    selects: ({ account }) => ({ accountId: account }),
    control: ({ account }) =>
      (account || may("READ_ALL")) &&
      html`
        <${TextFilter} name="account" label="Account" prefix="Account" placeholder="Any" />
      `,
  },
  dimensions: {
    shared: true,
    params: { where: (text) => readDimensions(text) && text },
    selects: ({ where }) => ({ dimensions: readDimensions(where) }),
    control: (values, { agentId }) => html`
      <${DimensionFilters}
        value=${readDimensions(values.where)}
        agentId=${agentId}
        among=${bounds(values)}
        onChange=${(filters) => setFilter({ where: spellDimensions(filters) })}
      />
    `,
  },
  ending: {
    params: { ending: oneOf(ENDING_OPTIONS) },
    selects: ({ ending }) => ({ endReasons: ending && [ending] }),
    control: ({ ending }) => html`
      <${Filter} name="ending" label="Ending" value=${ending} blank="Any ending" options=${ENDING_OPTIONS} />
    `,
  },
  status: {
    params: { status: oneOf(STATUS_OPTIONS) },
    selects: ({ status }) => ({ statuses: status === "ENDED" ? ENDED : status && [status] }),
    control: ({ status }) => html`
      <${Filter} name="status" label="Status" value=${status} blank="Any status" options=${STATUS_OPTIONS} />
    `,
  },
  cause: {
    params: { cause: anyText },
    selects: ({ cause }) => ({ failureCause: cause }),
    control: ({ cause }) =>
      cause &&
      html`
        <${Button} icon="cross" href=${without(["cause"])}>One cause of failure<//>
      `,
  },
  goal: {
    params: { goal: anyText, verdict: oneOf(VERDICT_OPTIONS) },
    selects: ({ goal, verdict }) => ({
      goalName: goal,
      ...(verdict === "judged" ? { hasGoalVerdicts: true } : { goalMet: verdict && verdict === "met" }),
    }),
    control: ({ verdict }, { agentId }) => html`
      <${GoalFilter} agentId=${agentId} />
      <${Filter} name="verdict" label="Verdict" value=${verdict} blank="Any verdict" options=${VERDICT_OPTIONS} />
    `,
  },
  search: {
    params: { q: anyText },
    selects: ({ q }) => ({ search: q }),
    control: () => html`
      <${TextFilter} isSearch name="q" label="Search calls" placeholder="Search transcripts or ids" maxlength="200" />
    `,
  },
};

export const SHARED = Object.keys(FILTERS).filter((name) => FILTERS[name].shared);
const SHARED_PARAMS = SHARED.flatMap((name) => Object.keys(FILTERS[name].params));

/** A link to another view of the same calls. The shared filters go along. */
export function scopedHref(path, params) {
  const shared = Object.entries(currentParams()).filter(([name]) => SHARED_PARAMS.includes(name));
  return href(path, { ...Object.fromEntries(shared), ...params });
}

/**
 * A page's filters: the `shared` ones and those named in `also`, or else `only` those. Rates leave out test calls, so a
 * page does too unless it is `withTestCalls`. Draw the result with `FilterBar`. It has:
 * - `filter`, the `SessionFilter` for all of the page's queries;
 * - `callsHref(params)`, a link to the list of the same calls, narrowed by more of the filters' parameters.
 */
export function useFilters({ agentId, also = [], only = [...SHARED, ...also], withTestCalls = false } = {}) {
  clock.use();
  const typed = useParams();
  const entries = Object.keys(FILTERS).flatMap((name) => (only.includes(name) ? [FILTERS[name]] : []));
  const readers = entries.flatMap(({ params }) => Object.entries(params)).filter(([name]) => typed[name]);
  const values = Object.fromEntries(readers.map(([name, read]) => [name, read(typed[name])]));
  const unknown = Object.keys(values).filter((name) => values[name] === undefined);
  const clearable = Object.keys(values).filter((name) => !(name in FILTERS.range.params) || unknown.includes(name));
  const isRealOnly = !withTestCalls && values.test !== "yes";
  const applied = isRealOnly ? { ...values, test: "no" } : values;
  const page = { agentId: agentId ?? values.agent, withTestCalls };
  return {
    agentId: page.agentId,
    filter: Object.assign({}, ...entries.map(({ selects }) => selects(applied, page))),
    callsHref: (params, id = page.agentId) => href(id ? ["agents", id, "calls"] : ["calls"], { ...applied, ...params }),
    controls: entries.map(({ control }) => control(applied, page)),
    mistyped: unknown.map((name) => [name, typed[name]]),
    clearable: clearable.filter((name) => !(name === "test" && isRealOnly && values.test)),
  };
}

const without = (names) => here(Object.fromEntries([...names, "after"].map((name) => [name, null])));

/** `filters` is what `useFilters` gave. Its children are the page's actions. */
export const FilterBar = ({ filters: { controls, mistyped, clearable }, children }) => html`
  <div class="filter-bar">
    <div class="row filters" role="group" aria-label="Filters">
      ${controls}
      ${
        clearable.length > 0 &&
        html`
          <${Button} kind="quiet" icon="cross" href=${without(clearable)}>Clear filters<//>
        `
      }
    </div>
    ${
      children &&
      html`
        <div class="row">${children}</div>
      `
    }
  </div>
  ${mistyped.map(
    ([name, text]) => html`
      <${Notice} tone="warn">
        The address has “${name}=${text}”, which is not one of that filter's values. It is ignored.
      <//>
    `,
  )}
`;

export function NoCalls({ title = "No calls match" }) {
  const isBounded = useParams().range !== "all";
  const widen = html`
    <${Button} href=${here({ range: "all", from: null, to: null, after: null })}>Show all time<//>
  `;
  return html`
    <${Empty} title=${title} action=${isBounded && widen}>
      ${isBounded && "Calls outside the time range are not shown."}
    <//>
  `;
}

export { Filter };
