
// Fewer like queues than this are easier to read as rows of their own.
const SMALLEST_FAMILY = 4;
const LINES_SHOWN = 10, MEMBERS_SHOWN = 50;

// A family is the like queues whose names differ only in their numbers, such as the levels of a delay.
const familyOf = (q) => `${q.like}:${q.name.replace(/\d+/g, "0")}`;

function families(found) {
  const byFamily = new Map();
  for (const q of found) {
    const family = familyOf(q);
    if (!byFamily.has(family)) byFamily.set(family, []);
    byFamily.get(family).push(q);
  }
  return [...byFamily.values()].flatMap((members) => members.length < SMALLEST_FAMILY ? members.map((q) => [q]) : [members]);
}

// A row's body is made when it is first opened, since it may have thousands of lines.
function expandable(attributes, summary, body) {
  const details = html("details", attributes, html("summary", {}, summary));
  const build = () => details.children.length === 1 && details.append(body());
  details.firstChild.addEventListener("click", build);
  details.addEventListener("toggle", build);
  if (details.open) build();
  return details;
}

function row(q, name, attributes, body) {
  return expandable({ class: `row ${q.readiness}`, ...attributes }, [
    html("span", { class: "name" }, name),
    html("span", { class: "vhost muted" }, q.vhost),
    html("span", { class: `verdict ${q.category}` }, q.standing),
    html("span", { class: "state" }, html("span", { class: "badge" }, q.readiness), html("small", {}, q.why)),
  ], body);
}

// Shows the first of the short lines, with the full list a click away if that says more.
function side(title, full, short) {
  const lines = (items) => html("ul", {}, items.map((item) => html("li", {}, html("code", {}, item))));
  const shown = (short ?? full).slice(0, LINES_SHOWN);
  const isWhole = shown.length === full.length && shown.every((line, i) => line === full[i]);
  return html("section", {}, html("h3", {}, title), full.length ? lines(shown) : html("small", {}, "none"),
    !isWhole && expandable({ class: "whole" }, full.length === 1 ? "In full" : `All ${full.length} in full`, () => lines(full)));
}

function queueBody(q) {
  return html("div", { class: `body ${q.category}` },
    html("div", { class: "sides" },
      side("RabbitMQ bindings", q.bindings, q.folded?.bindings), side("Subscriptions and selector", q.attractors, q.folded?.attractors)),
    q.folded && html("small", {}, data.starsNote),
    factList([{ label: "VPN", text: q.vpn, literal: true }, { label: "mode", text: q.mode }, ...q.facts]),
    factList(q.evidence, "evidence"),
    q.open.length > 0 && html("p", { class: "codes" }, html("small", {}, "Waits for"),
      q.open.map((code) => html("a", { href: fragment({ view: "findings", code }) }, code))));
}

const queueRow = (q, open) => row(q, html("code", {}, q.name), { open: open && "open" }, () => queueBody(q));

function familyRow(members) {
  const [first] = members, hidden = members.length - MEMBERS_SHOWN;
  const name = [html("code", {}, first.name), html("small", { class: "more" }, `and ${members.length - 1} more like it`)];
  return row(first, name, {}, () => html("div", { class: "family" }, members.slice(0, MEMBERS_SHOWN).map((q) => queueRow(q)),
    hidden > 0 && html("a", { href: filtered({ view: "queues", family: familyOf(first) }) }, `and ${hidden} more: list all ${members.length}`)));
}

function queuesView() {
  const passes = (key, value) => !state.has(key) || value === state.get(key);
  const found = queues.filter((q) => hasVerdict(q) && passes("readiness", q.readiness) && passes("family", familyOf(q))
    && (!state.has("queue") || isChosen(q, "queue"))
    && matches([objectTexts(q), q.why, q.bindings, q.attractors, factTexts(q.evidence)]));
  const [rows, pager] = paged(state.has("family") ? found.map((q) => [q]) : families(found), "page");
  const table = rows.length && html("div", { class: "rows" },
    html("div", { class: "head", "aria-hidden": "true" }, ["Queue", "Vhost", "Routing", "Readiness"].map((title) => html("span", {}, title))),
    rows.map((members) => members.length > 1 ? familyRow(members) : queueRow(members[0], found.length === 1)));
  return { status: `${found.length} of ${count(queues.length, "queue")}`, content: [table, pager] };
}
