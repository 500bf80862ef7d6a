-- An experiment's rows are one list of keys, whatever their kinds.
ALTER TABLE experiments ADD COLUMN IF NOT EXISTS measure_keys Array(String);

ALTER TABLE experiments UPDATE measure_keys = arrayConcat(
    arrayMap(id -> concat('monitor:', id), monitor_ids), arrayMap(name -> concat('goal:', name), goal_names),
    arrayMap(name -> concat('outcome:', name), outcome_names), arrayMap(name -> concat('metric:', name), metrics)
) WHERE 1;
