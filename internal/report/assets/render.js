// The transcript browser's elements. Record text reaches the page only as text nodes.
const MAX_ATTEMPT_BUTTONS = 30;
const EXTRACTION_SAMPLE_SIZE = 10;
const EXCERPT_RADIUS = 120;

const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const formatFragment = (params) => `#transcripts?${new URLSearchParams(params)}`.replace(/\?$/, "");
const getFinalAnswer = (record) => record.blocks.findLast((block) => block.kind === "assistant");

function createElement(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

function createItemLink(item, record, text) {
  const params = [["item", item.name], ...item.keys, ...(record ? [["record", record.index]] : [])];
  return Object.assign(createElement("a", "permalink", text), { href: formatFragment(params) });
}

// Returns text as a fragment, with the matches of pattern in mark elements.
function highlightMatches(text, pattern) {
  const fragment = new DocumentFragment();
  let end = 0;
  for (const match of pattern ? text.matchAll(pattern) : []) {
    fragment.append(text.slice(end, match.index), createElement("mark", "", match[0]));
    end = match.index + match[0].length;
  }
  fragment.append(text.slice(end));
  return fragment;
}

// Returns text in a div, with the matches of pattern highlighted and extractedRange, if given, outlined.
function renderText(text, pattern, extractedRange) {
  const node = createElement("div", "", highlightMatches(text, pattern));
  if (!extractedRange) return node;
  let offset = 0;
  for (const part of [...node.childNodes].map((child) => child.firstChild ?? child)) {
    const [start, end] = extractedRange.map((bound) => Math.min(Math.max(bound - offset, 0), part.length));
    offset += part.length;
    if (start === end) continue;
    const outline = Object.assign(createElement("span", "extracted", part.data.slice(start, end)), { title: "The extracted answer" });
    part.replaceWith(part.data.slice(0, start), outline, part.data.slice(end));
  }
  return node;
}

function createScoreBadge(tag, prefix, score, record) {
  if (score === undefined) {
    return createElement(tag, `badge ${isLost(record) ? "unsure" : "neutral"}`, prefix + (isLost(record) ? record.status : "no score"));
  }
  const severity = record.top === undefined ? "plain" : score >= record.top ? "good" : score === 0 ? "bad" : "plain";
  return createElement(tag, `badge ${severity}`, prefix + Number(score.toFixed(3)));
}

const createRecordBadge = (tag, record) => createScoreBadge(tag, "", isLost(record) ? undefined : record.score, record);

function createOutcomeBadge(prefix, outcome) {
  const severity = { Passed: "good", Won: "good", Failed: "bad", Lost: "bad" }[outcome] ?? "neutral";
  return outcome && createElement("span", `badge ${severity}`, prefix + outcome);
}

function renderBlock(block, record, filter) {
  const pattern = filter.getPattern(getSearchField(block));
  const label = createElement("span", "", block.label ? highlightMatches(block.label, pattern) : block.kind.replace("_", " "),
    createOutcomeBadge("", block.outcome), createOutcomeBadge("Blind review: ", block.blind),
    block.unscored && createElement("span", "badge neutral", "not scored"));
  const extractedRange = block === getFinalAnswer(record) && findExtracted(block.text, record.extracted);
  const rubric = block.rubric && createElement("p", "rubric", highlightMatches(block.rubric, pattern));
  const node = createElement("div", "block", label, rubric, renderText(block.text, pattern, extractedRange));
  node.dataset.kind = block.kind;
  return node;
}

function renderRecord(record, item, filter) {
  const flags = [record.cut_off && "cut off", record.unextracted && "no answer extracted"];
  const badges = flags.map((flag) => flag && createElement("span", "badge unsure", flag));
  const footer = createElement("p", "note", ...badges, record.facts && `${record.facts} · `, createItemLink(item, record, "Link to this answer"));
  return createElement("div", "", ...record.blocks.map((block) => renderBlock(block, record, filter)), footer);
}

// Renders one attempt of side at a time, initially the one that the URL names, or else the first that matches filter.
function renderSide(side, item, filter) {
  const firstMatch = side.records.find((r) => r.index === filter.recordIndex) ?? side.records.find((r) => item.matches.includes(r));
  const header = createElement("header", "");
  const body = createElement("div", "");
  function selectAttempt(selectedIndex) {
    header.replaceChildren(createElement("h4", "", side.title, !firstMatch && createElement("small", "", " for comparison")));
    const start = Math.max(0, selectedIndex - MAX_ATTEMPT_BUTTONS / 2);
    side.records.slice(start, start + MAX_ATTEMPT_BUTTONS).forEach((record, i) => {
      const button = createRecordBadge("button", record);
      button.title = `Attempt ${start + i + 1} of ${side.records.length}`;
      button.setAttribute("aria-pressed", start + i === selectedIndex);
      button.onclick = () => selectAttempt(start + i).focus();
      header.append(button);
    });
    body.replaceChildren(renderRecord(side.records[selectedIndex], item, filter));
    return header.querySelector('[aria-pressed="true"]');
  }
  selectAttempt(Math.max(0, side.records.indexOf(firstMatch)));
  return createElement("div", "side", header, body);
}

// Returns a closed details element. Its method expand opens it and renders its sides.
function renderItem(item, filter) {
  const prompt = item.matches[0].blocks.findLast((block) => block.kind === "user")?.text.slice(0, 200);
  const labels = item.keys.map(([, value]) => value).join(" · ");
  const about = createElement("span", "about", labels, createElement("span", "prompt", prompt));
  const badges = item.sides.map((side) => createScoreBadge("span", `${side.title} `, side.mean, side.records[0]));
  const name = createElement("b", "", highlightMatches(item.name, filter.getPattern("item")));
  const node = createElement("details", "item", createElement("summary", "", name, about, createElement("span", "scores", ...badges)));
  node.expand = () => {
    node.open = true;
    if (node.children.length > 1) return;
    node.append(createElement("div", "sides", ...item.sides.map((side) => renderSide(side, item, filter))));
    revealMatches(node);
  };
  node.ontoggle = () => node.open && node.expand();
  return node;
}

// Scrolls each long text in node to its first search match, or else to its extracted answer.
function revealMatches(node) {
  for (const text of node.querySelectorAll(".block > div")) {
    const target = text.querySelector("mark") ?? text.querySelector(".extracted");
    if (target) text.scrollTop = target.offsetTop - text.clientHeight / 2;
  }
}

// Renders the text around record's extracted answer, or the end of its answer if that is not found.
function renderExtraction(record, item, filter) {
  const text = getFinalAnswer(record)?.text ?? "";
  const range = findExtracted(text, record.extracted);
  const start = Math.max(0, range ? range[0] - EXCERPT_RADIUS : text.length - 2 * EXCERPT_RADIUS);
  const end = range ? range[1] + EXCERPT_RADIUS : text.length;
  const excerpt = renderText(text.slice(start, end), filter.getPattern("answer"), range?.map((bound) => bound - start));
  if (start > 0) excerpt.prepend("…");
  if (end < text.length) excerpt.append("…");
  const target = record.blocks.find((block) => block.kind === "grading" && block.label === "target");
  const facts = [`extracted ${record.extracted ?? "nothing"}`, target && `target ${target.text}`, record.cut_off && "cut off"];
  const label = createElement("span", "", createItemLink(item, record, item.name), createRecordBadge("span", record), facts.filter(Boolean).join(" · "));
  const node = createElement("div", "block extraction", label, excerpt);
  node.dataset.kind = "assistant";
  return node;
}

// Renders a sample of each side's answers in items, with what the grader extracted from them.
function renderExtractions(items, filter) {
  const answers = items.flatMap((item) => item.matches.filter((record) => !isLost(record)).map((record) => ({ item, record })));
  const sides = [...Map.groupBy(answers, ({ record }) => record.side)].map(([name, members]) => {
    const sample = sampleEvenly(members, EXTRACTION_SAMPLE_SIZE);
    const unextractedCount = members.filter(({ record }) => record.unextracted).length;
    const note = `${sample.length} of ${formatCount(members.length, "answer")}. Unextracted in all: ${unextractedCount.toLocaleString("en")}.`;
    return createElement("div", "side", createElement("h4", "", name), createElement("p", "note", note),
      ...sample.map(({ record, item }) => renderExtraction(record, item, filter)));
  });
  return createElement("div", "sides", ...sides);
}
