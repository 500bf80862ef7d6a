/** Filters on dimensions, which are lists of { key, values }, and how the address holds them. */
import { gql } from "./api.js";
import { useQuery } from "./query.js";

const KEYS = gql`query DimensionKeys($agentId: ID, $filter: SessionFilter, $withValues: Boolean!) {
  dimensionKeys(agentId: $agentId, filter: $filter) { key valueCount values @include(if: $withValues) { value calls } }
}`;

export const useDimensionKeys = (agentId, filter, { withValues = false, ...options } = {}) =>
  useQuery(KEYS, { agentId: agentId || null, filter, withValues }, options);

/** From text such as `language=es&language=de&vip=true`. Undefined if there is no key in it. */
export function readDimensions(text) {
  const pairs = new URLSearchParams(text);
  const keys = [...new Set(pairs.keys())].filter((key) => key.trim());
  return text?.includes("=") && keys.length ? keys.map((key) => ({ key, values: pairs.getAll(key) })) : undefined;
}

export const spellDimensions = (filters) =>
  new URLSearchParams(filters.flatMap(({ key, values }) => values.map((value) => [key, value]))).toString();

/** With no `values`, the key's filter is removed. */
export const withDimension = (filters, key, values) => [
  ...(filters ?? []).filter((filter) => filter.key !== key),
  ...(values.length ? [{ key, values }] : []),
];

export const NO_VALUE = "(none)";
export const describeDimension = ({ key, values }) => `${key}: ${values.map((value) => value || NO_VALUE).join(", ")}`;
export const describeDimensions = (filters) => filters.map(describeDimension).join(" and ");
