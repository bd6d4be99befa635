// The transcript browser's controls. The URL fragment, "#transcripts?NAME=VALUE&…", is their only state.
const PAGE_SIZE = 15;
const getElement = (id) => document.getElementById(id);
const isBrowserVisible = () => /^#transcripts(\?|$)/.test(location.hash);
const readParams = () => new URLSearchParams(location.hash.replace(/^[^?]*\??/, ""));

// Appends a select element for the URL parameter name to the filters. options contains [value, label] pairs.
function addSelect(name, allLabel, options) {
  const select = Object.assign(createElement("select", ""), { name, ariaLabel: allLabel });
  select.append(new Option(allLabel, ""), ...options.map(([value, label]) => new Option(label, value)));
  getElement("filters").append(select);
}

// Adds a filter for each property that distinguishes records.
function addFilters(records) {
  const addColumnSelect = (name, allLabel, prefix = "") => {
    const values = listDistinct(records, (r) => getColumnValue(r, name));
    if (values.length > 1) addSelect(name, allLabel, values.map((value) => [value, prefix + value]));
  };
  for (const name of ["claim", "model", "arm"]) addColumnSelect(name, `All ${name}s`);
  for (const name of new Set(records.flatMap((r) => Object.keys(r.by ?? {})))) addColumnSelect(`by.${name}`, `Any ${name}`, `${name}: `);
  const outcomes = Object.entries(OUTCOMES).filter(([, outcome]) => records.some(outcome.matches));
  addSelect("outcome", "Any outcome", outcomes.map(([value, { label }]) => [value, label]));
  const sideNames = listDistinct(records, (r) => r.side);
  const directions = sideNames.flatMap((name) => ["higher", "lower"].map((order) => [`${order}:${name}`, `${name} scores ${order}`]));
  if (sideNames.length > 1) addSelect("direction", "Any direction", [["differ", "Scores differ"], ...directions]);
  addColumnSelect("stop", "Any stop reason", "stop reason: ");
}

// Sets the controls from params, and shows each parameter that no control displays as a link that removes it.
function updateControls(params) {
  const { elements } = getElement("filters");
  for (const control of elements) control.value = params.get(control.name) ?? "";
  const undisplayed = [...params].filter(([name, value]) => elements.namedItem(name)?.value !== value && !["page", "record"].includes(name));
  const links = undisplayed.map(([name, value]) => {
    const remaining = [...params].filter((pair) => pair[0] !== "page" && (pair[0] !== name || pair[1] !== value));
    const text = `${name.replace(/^by\./, "")}: ${value}`;
    return Object.assign(createElement("a", "badge plain", `${text} ×`), { href: formatFragment(remaining), ariaLabel: `Remove the filter ${text}` });
  });
  getElement("constraints").replaceChildren(...links);
  getElement("clear").hidden = params.size === 0;
}

// Renders the view of items that the URL describes.
function renderView(items) {
  const params = readParams();
  const filter = new Filter(params);
  const selected = filter.selectItems(items);
  const isSample = params.get("view") === "extractions";
  const pageCount = isSample ? 1 : Math.ceil(selected.length / PAGE_SIZE);
  const page = Math.max(1, Math.min(parseInt(params.get("page")) || 1, pageCount));
  const start = (page - 1) * PAGE_SIZE;
  const nodes = isSample ? [renderExtractions(selected, filter)] : selected.slice(start, start + PAGE_SIZE).map((item) => renderItem(item, filter));
  getElement("items").replaceChildren(...(selected.length ? nodes : []));
  nodes[0]?.expand?.();
  const range = isSample ? "A sample" : `${(start + 1).toLocaleString("en")}–${(start + nodes.length).toLocaleString("en")}`;
  const recordCount = selected.reduce((sum, item) => sum + item.matches.length, 0);
  getElement("count").textContent = selected.length ? `${range} of ${formatCount(selected.length, "item")} (${formatCount(recordCount, "answer")})` : "Nothing matches";
  for (const [id, targetPage] of [["previous", page - 1], ["next", page + 1]]) {
    params.set("page", targetPage);
    getElement(id).hidden = targetPage < 1 || targetPage > pageCount;
    getElement(id).href = formatFragment(params);
  }
}

// Reads the records and creates the controls. Returns the items.
function initBrowser() {
  const records = JSON.parse(getElement("records").textContent);
  const items = groupItems(records, prepareRecords(records));
  addFilters(records);
  getElement("filters").addEventListener("submit", (event) => event.preventDefault());
  getElement("filters").addEventListener("input", ({ target }) => {
    const params = readParams();
    const isContinuedQuery = target.name === "q" && params.has("q");
    for (const name of [target.name, "page", "record"]) params.delete(name);
    if (target.value) params.set(target.name, target.value);
    history[isContinuedQuery ? "replaceState" : "pushState"](null, "", formatFragment(params));
    updateControls(params);
    renderView(items);
  });
  return items;
}

let browserItems;

// Shows the transcript browser if the URL names it, and otherwise the report.
function applyLocation() {
  const wasVisible = document.body.classList.contains("browsing");
  const isVisible = document.body.classList.toggle("browsing", isBrowserVisible() && Boolean(getElement("filters")));
  if (!isVisible) {
    if (wasVisible) getElement(location.hash.slice(1))?.scrollIntoView();
    return;
  }
  browserItems ??= initBrowser();
  updateControls(readParams());
  renderView(browserItems);
  scrollTo(0, 0);
  (getElement("items").querySelector("summary") ?? getElement("count")).focus({ preventScroll: !readParams().has("page") });
}

// Opens every collapsed section for printing, and closes them afterwards.
function expandForPrint() {
  const collapsed = [...document.querySelectorAll("details:not([open])")];
  for (const node of collapsed) node.expand ? node.expand() : (node.open = true);
  addEventListener("afterprint", () => collapsed.forEach((node) => (node.open = false)), { once: true });
}

addEventListener("hashchange", applyLocation);
addEventListener("beforeprint", expandForPrint);
applyLocation();
