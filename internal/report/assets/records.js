// The transcript browser's data model: it groups records into items, and filters them by the URL's parameters.
const SCORE_TOLERANCE = 1e-9;

const listDistinct = (records, getValue) => [...new Set(records.map(getValue))].filter(Boolean);
const isLost = (record) => Boolean(record.status) && record.status !== "valid";
const isScored = (record) => !isLost(record) && record.score !== undefined;
const computeMean = (values) => (values.length ? values.reduce((a, b) => a + b) / values.length : undefined);
const escapePattern = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

// Sets each record's index and side: its arm, or its model if there is only one arm. Returns the column of the sides.
function prepareRecords(records) {
  const sideColumn = listDistinct(records, (r) => r.arm).length > 1 ? "arm" : "model";
  const isBinary = records.every((r) => [undefined, 0, 1].includes(r.score));
  records.forEach((record, index) => {
    record.index = index;
    record.side = record[sideColumn] ?? "records";
    record.blocks ??= [];
    if (isBinary) record.top ??= 1;
  });
  return sideColumn;
}

// Groups records by item. Probes form separate items, sorted last.
function groupItems(records, sideColumn) {
  const sideOrder = new Map(listDistinct(records, (r) => r.side).map((name, i) => [name, i]));
  const keyColumns = (sideColumn === "arm" ? ["claim", "model"] : ["claim"]).filter((column) => listDistinct(records, (r) => r[column]).length > 1);
  const probesLast = [...records.filter((r) => !r.probe), ...records.filter((r) => r.probe)];
  const groups = Map.groupBy(probesLast, (r) => JSON.stringify([r.item, r.probe, keyColumns.map((column) => r[column])]));
  return [...groups.values()].map((group) => {
    group.sort((a, b) => sideOrder.get(a.side) - sideOrder.get(b.side));
    const sides = [...Map.groupBy(group, (r) => r.side)].flatMap(([name, members]) => {
      const sets = [...Map.groupBy(members, (r) => r.set)];
      return sets.map(([set, part]) => createSide(name, sets.length > 1 ? `${name} (set ${set})` : name, part));
    });
    const keys = keyColumns.map((column) => [column, group[0][column]]).filter(([, value]) => value);
    if (group[0].probe) keys.unshift(["role", "probe"]);
    return { name: group[0].item, keys, sides };
  });
}

function createSide(name, title, records) {
  return { name, title, records, mean: computeMean(records.filter(isScored).map((r) => r.score)) };
}

// The values of the parameter outcome.
const OUTCOMES = {
  correct: { label: "Full score", matches: (r) => isScored(r) && r.score >= r.top },
  wrong: { label: "Wrong or partly wrong", matches: (r) => isScored(r) && r.score < r.top },
  unextracted: { label: "No answer extracted", matches: (r) => r.unextracted },
  cut_off: { label: "Cut off by a limit", matches: (r) => r.cut_off },
  lost: { label: "Lost or excluded", matches: isLost },
  disputed: { label: "Blind review disagrees", matches: (r) => r.blocks.some((b) => b.blind && b.blind !== b.outcome) },
  won: { label: "Won a pairwise judgment", matches: (r) => r.blocks.some((b) => b.outcome === "Won") },
  beaten: { label: "Lost a pairwise judgment", matches: (r) => r.blocks.some((b) => b.outcome === "Lost") },
};

// Returns the value of the parameter field that searches block.
function getSearchField(block) {
  if (block.kind.startsWith("tool")) return "tools";
  return { system: "prompt", user: "prompt", assistant: "answer", reasoning: "reasoning", grading: "grading", criterion: "grading" }[block.kind];
}

// Returns the value that the URL parameter name is compared with, or undefined if name does not filter records.
function getColumnValue(record, name) {
  if (name.startsWith("by.")) return record.by?.[name.slice(3)];
  return name === "role" ? (record.probe ? "probe" : "arm") : record[name];
}

const isColumnParameter = (name) => name.startsWith("by.") || ["claim", "model", "arm", "item", "role", "stop"].includes(name);

// The selection that the URL parameters params describe.
class Filter {
  constructor(params) {
    const query = params.get("q")?.trim();
    this.pattern = query ? new RegExp(escapePattern(query), "gi") : undefined;
    this.field = params.get("field");
    this.columns = [...params].filter(([name]) => isColumnParameter(name));
    this.outcome = params.get("outcome");
    this.direction = params.get("direction");
    this.sideNames = params.getAll("side");
    this.recordIndex = Number(params.get("record") ?? NaN);
  }

  // Returns the search pattern if it applies to field.
  getPattern(field) {
    return !this.field || this.field === field ? this.pattern : undefined;
  }

  matchesSearch(record) {
    const hasMatch = (field, text) => text && this.getPattern(field) && text.search(this.pattern) >= 0;
    return hasMatch("item", record.item) || record.blocks.some((block) =>
      [block.text, block.rubric, block.kind.match(/^(tool|criterion)/) && block.label].some((text) => hasMatch(getSearchField(block), text)));
  }

  matchesRecord(record) {
    return this.columns.every(([name, value]) => getColumnValue(record, name) === value) &&
      (!this.outcome || OUTCOMES[this.outcome]?.matches?.(record)) && (!this.pattern || this.matchesSearch(record));
  }

  // direction is "differ", or "higher:NAME" or "lower:NAME", which compare a side with the mean of the others.
  matchesDirection(sides) {
    if (!this.direction) return true;
    const scored = sides.filter((side) => side.mean !== undefined);
    if (this.direction === "differ") return scored.some((side) => Math.abs(side.mean - scored[0].mean) > SCORE_TOLERANCE);
    const [, order, name] = this.direction.match(/^(higher|lower):(.*)$/s) ?? [];
    const means = Map.groupBy(scored, (side) => side.name === name);
    const [own, others] = [true, false].map((key) => computeMean((means.get(key) ?? []).map((side) => side.mean)));
    return (order === "higher" ? own - others : others - own) > SCORE_TOLERANCE;
  }

  // Returns the selected items, each with the sides to show and its matching records.
  selectItems(items) {
    return items.flatMap((item) => {
      const sides = item.sides.filter((side) => !this.sideNames.length || this.sideNames.includes(side.name));
      const matches = sides.flatMap((side) => side.records.filter((record) => this.matchesRecord(record)));
      return matches.length && this.matchesDirection(sides) ? [{ ...item, sides, matches }] : [];
    });
  }
}

// Returns the range [start, end] of the last occurrence of the extracted answer in text as a whole token, or undefined.
// A number may have group separators and trailing zeros in text.
function findExtracted(text, extracted) {
  if (!extracted || extracted.length > 2000) {
    const start = extracted ? text.lastIndexOf(extracted) : -1;
    return start < 0 ? undefined : [start, start + extracted.length];
  }
  const [, sign, integer, fraction] = extracted.match(/^(-?)(\d+)(\.\d+)?$/) ?? [];
  const source = integer
    ? `${sign && "[-−]"}${[...integer].join("[, ]?")}${fraction ? escapePattern(fraction) + "0*" : "(?:\\.0+)?"}(?![.,]?\\d)`
    : `${escapePattern(extracted)}(?![A-Za-z\\d])`;
  const prefix = integer ? "(?<!\\d[.,]?)" : "(?<![A-Za-z\\d])";
  const match = ["g", "gi"].map((flags) => [...text.matchAll(new RegExp(prefix + source, flags))].at(-1)).find(Boolean);
  return match && [match.index, match.index + match[0].length];
}

// Returns at most count elements of values, evenly spaced.
function sampleEvenly(values, count) {
  const size = Math.min(count, values.length);
  return Array.from({ length: size }, (_, i) => values[Math.floor((i * values.length) / size)]);
}
