/** Any measure by a dimension, beside the slices that stand out. */
import { Select } from "../components/controls.js";
import { width } from "../components/graphics.js";
import { Icon } from "../components/icon.js";
import { Card } from "../components/page.js";
import { Loaded } from "../components/states.js";
import { gql } from "../lib/api.js";
import { useVersionOptions } from "../lib/choices.js";
import { NO_VALUE, spellDimensions, useDimensionKeys, withDimension } from "../lib/dimensions.js";
import { percent, plural } from "../lib/format.js";
import { ENDINGS } from "../lib/metrics.js";
import { classes, html } from "../lib/preact.js";
import { useQuery } from "../lib/query.js";
import { setParams, useParams } from "../lib/router.js";

const STANDOUTS = gql`query Standouts($measure: MeasureInput!, $agentId: ID, $filter: SessionFilter) {
  standouts(measure: $measure, agentId: $agentId, filter: $filter) { key value calls mean rest }
}`;
const BREAKDOWN = gql`query Breakdown(
  $measure: MeasureInput!, $by: String!, $agentId: ID, $filter: SessionFilter, $first: Int!
) {
  breakdown(measure: $measure, by: $by, agentId: $agentId, filter: $filter, first: $first) {
    value calls mean interval { low high }
  }
}`;

const DIMENSION = "dimensions.";
const ALWAYS_OFFERED = [
  ["account", "Account"],
  ["end_reason", "Ending"],
];
const [MOST_BARS, MOST_STANDOUTS] = [12, 4];

function Standouts({ query, hasDimensions, format, hrefOf }) {
  const item = ({ key, value, calls, mean, rest }) => html`
    <li key="${key}:${value}">
      <a href=${hrefOf(DIMENSION + key, value)}>
        <strong>${key}: ${value}</strong>
        <span class="muted"><b>${format(mean)}</b> in ${plural(calls, "call")}, against ${format(rest)} in the rest</span>
      </a>
    </li>
  `;
  const nothing = hasDimensions
    ? "No slice of these calls does clearly worse than the rest."
    : "Send metadata, or tags such as language:es, to see which calls do worse.";
  return html`
    <${Card} title="What stands out">
      <${Loaded} query=${query}>
        ${({ standouts }) =>
          standouts.length
            ? html`
                <ul class="standouts">
                  ${standouts.slice(0, MOST_STANDOUTS).map(item)}
                </ul>
              `
            : html`
                <p class="muted">${nothing}</p>
              `}
      <//>
    <//>
  `;
}

function Bars({ slices, scale, format, names, standsOut, hrefOf }) {
  const shown = slices.slice(0, MOST_BARS);
  const means = shown.map(({ mean }) => mean);
  const [low, high] = scale ?? [Math.min(0, ...means), 1.25 * Math.max(0, ...means)];
  const place = (value) => width((value - low) / (high - low || 1));
  function bar({ value, calls, mean, interval }) {
    const href = hrefOf(value);
    const range = interval && `95% interval: ${format(interval.low)} to ${format(interval.high)}`;
    return html`
      <li key=${value}>
        <${href ? "a" : "div"} class=${classes("slice", standsOut(value) ? "bad" : "accent")} href=${href} title=${range}>
          <span class=${classes("slice-name", !value && "muted")}>
            ${
              standsOut(value) &&
              html`
                <${Icon} name="warning" />
              `
            }${names?.[value]?.text ?? value ?? NO_VALUE}
          </span>
          <span class="slice-bar" role="img" aria-label=${range ?? "Too few calls for an interval"}>
            <i style=${{ width: place(mean) }} />
            ${
              interval &&
              html`
                <b style=${{ left: place(interval.low), right: `calc(100% - ${place(interval.high)})` }} />
              `
            }
          </span>
          <strong>${format(mean)}</strong>
          <span class="muted">${plural(calls, "call")}</span>
        <//>
      </li>
    `;
  }
  const largest = slices.length > MOST_BARS ? `These are the ${MOST_BARS} largest. ` : "";
  return html`
    <ul class="slices">
      ${shown.map(bar)}
    </ul>
    <small>${shown.length ? `${largest}Lines are 95% intervals.` : "None of these calls has a value."}</small>
  `;
}

/**
 * `measure` is a `MeasureInput`, and `filters` is what `useFilters` gave. With no `scale`, bars start at zero.
 * `callsHref(params, agentId)` links to the calls that have a value, narrowed by more of the filters' parameters.
 */
export function Breakdown({ measure, filters, label, format = percent, scale, callsHref = filters.callsHref }) {
  const { agentId, filter } = filters;
  const standouts = useQuery(STANDOUTS, { measure, agentId, filter }, { late: true });
  const suggestions = useDimensionKeys(agentId, filter, { late: true });
  const versions = useVersionOptions(agentId);
  const keys = suggestions.data?.dimensionKeys ?? [];
  const varied = keys.filter(({ valueCount }) => valueCount > 1);
  const others = [agentId ? ["version", "Prompt version"] : ["agent", "Agent"], ...ALWAYS_OFFERED];
  const telling = standouts.data?.standouts[0] ?? varied[0];
  const chosen = useParams().by;
  const by = chosen ?? (telling ? DIMENSION + telling.key : others[0][0]);
  const isWaiting = !chosen && [standouts, suggestions].some(({ data, error }) => !data && !error);
  const asked = { measure, by, agentId, filter, first: MOST_BARS + 1 };
  const query = useQuery(BREAKDOWN, asked, { skip: isWaiting, late: true });

  function hrefOf(by, value) {
    if (by === "agent") return value && callsHref({}, value);
    if (by === "account") return value && callsHref({ account: value });
    if (by === "end_reason") return callsHref({ ending: value });
    if (by === "version") {
      const version = versions?.find(([, label]) => label === value)?.[0];
      return version && callsHref({ version });
    }
    const key = by.replace(/^dimensions\./, "");
    return callsHref({ where: spellDimensions(withDimension(filter.dimensions, key, [value ?? ""])) });
  }
  const standsOut = (value) => standouts.data?.standouts.some((one) => DIMENSION + one.key === by && one.value === value);
  const options = [...keys.map(({ key }) => [DIMENSION + key, key]), ...others];
  const select = html`
    <${Select} label="Break down by" value=${by} options=${options} onChange=${(by) => setParams({ by })} />
  `;
  return html`
    <div class="columns lead">
      <${Standouts} query=${standouts} hasDimensions=${varied.length > 0} format=${format} hrefOf=${hrefOf} />
      <${Card} title="${label}, broken down" actions=${select}>
        <${Loaded} query=${query}>
          ${({ breakdown }) => html`
            <${Bars}
              slices=${breakdown}
              scale=${scale ?? (format === percent ? [0, 1] : undefined)}
              format=${format}
              names=${by === "end_reason" ? ENDINGS : undefined}
              standsOut=${standsOut}
              hrefOf=${(value) => hrefOf(by, value)}
            />
          `}
        <//>
      <//>
    </div>
  `;
}
