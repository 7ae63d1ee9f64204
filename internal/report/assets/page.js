
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const PAGE_SIZE = 25;
const queues = data.order.map((i) => data.queues[i]);
const groups = [...data.findings, ...data.waived.map((g) => ({ ...g, waived: true }))];
const severalVhosts = new Set(data.exchanges.map((x) => x.vhost)).size > 1;

// All state is in the URL's fragment, so that any view can be linked to.
let state, terms;

function fragment(values) {
  return "#" + new URLSearchParams(Object.entries(values).filter(([, value]) => value));
}
const changed = (changes) => fragment({ ...Object.fromEntries(state), ...changes });
const filtered = (changes) => fragment({ view: state.get("view"), q: state.get("q"), verdict: state.get("verdict"), readiness: state.get("readiness"), ...changes });
const isChosen = (object, key) => object.name === state.get(key) && (!state.has("vhost") || object.vhost === state.get("vhost"));
const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

const factTexts = (facts) => facts.map((f) => f.text);
const objectTexts = (o) => [o.name, o.vhost, factTexts(o.facts)];
function matches(texts) {
  if (!terms.length) return true;
  const text = texts.flat(Infinity).join("\n").toLowerCase();
  return terms.every((term) => text.includes(term));
}
const hasVerdict = (q) => !state.has("verdict") || q.category === state.get("verdict");

// Returns the rows of the page that state[key] names, and links to the other pages.
function paged(rows, key, initial = 1) {
  const last = Math.max(1, Math.ceil(rows.length / PAGE_SIZE));
  const page = Math.min(last, Math.max(1, parseInt(state.get(key), 10) || initial));
  const step = (label, to) => to === page || to < 1 || to > last ? html("span", {}, label)
    : html("a", { id: `${key}-${label}`, href: changed({ [key]: to }) }, label);
  const pager = last > 1 && html("nav", { class: "pager", "aria-label": "Pages" },
    step("First", 1), step("Previous", page - 1), html("b", {}, `${page} of ${last}`), step("Next", page + 1), step("Last", last));
  return [rows.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE), pager];
}

function factList(facts, className) {
  return html("dl", { class: className }, facts.map((f) => [html("dt", {}, f.label), html("dd", {}, f.literal ? html("code", {}, f.text) : f.text)]));
}

function card(tone, name, badge, notes, ...body) {
  return html("article", { class: `card ${tone}` },
    html("div", { class: "title" }, html("h2", {}, name), badge && html("span", { class: "badge" }, badge), notes), body);
}
const place = (o) => html("small", { class: "place" }, `vhost ${o.vhost} → Message VPN ${o.vpn}`);

// A code that ends in * stands for all that start alike.
function hasCode(g) {
  const code = state.get("code") ?? "*";
  return code.endsWith("*") ? g.code.startsWith(code.slice(0, -1)) : g.code === code;
}

function findingsView() {
  let found = 0;
  const content = groups.filter(hasCode).map((g, i) => {
    const entries = g.entries.filter((e) => matches([g.code, g.waived ? "waived" : g.severity, e.message, factTexts(e.own)]));
    const [rows, pager] = paged(entries, `page${i}`);
    found += entries.length;
    return entries.length && card(g.waived ? "waived" : g.severity, g.code, g.waived ? `waived ${g.severity}` : g.severity,
      html("small", {}, count(entries.length, "finding")), factList(g.shared),
      html("ul", { class: "entries" }, rows.map((e) => html("li", {}, e.message, factList(e.own)))), pager);
  });
  return { status: count(found, "finding"), content };
}

function usersView() {
  const found = data.users.filter((u) => matches(objectTexts(u)));
  const [rows, pager] = paged(found, "page");
  return { status: count(found.length, "user"), content: [pager, rows.map((u) => card("info", u.name, "user", place(u), factList(u.facts)))] };
}

function servicesView() {
  const { summary, unobserved, parts } = data.services;
  const sections = parts.map((part, i) => {
    const found = part.cards.filter((c) => matches([part.title, c.title, c.badge, factTexts(c.facts)]));
    const [rows, pager] = paged(found, `page${i}`);
    return found.length && html("section", { class: "part" }, html("h3", {}, part.title), part.note && html("p", { class: "muted" }, part.note),
      rows.map((c) => card(part.tone, c.title, c.badge, null, factList(c.facts))), pager);
  });
  const gaps = unobserved.length && html("section", { class: "part warning" }, html("h3", {}, "Not observed"),
    html("ul", { class: "evidence" }, unobserved.map((sentence) => html("li", {}, sentence))));
  return { status: summary, content: [gaps, sections] };
}

const exchangeNode = (x) => ({ name: x.name, note: x.kind, tone: "exchange", href: fragment({ view: "routing", vhost: x.vhost, exchange: x.name }) });
const queueNode = (q) => ({ name: q.name, note: q.standing, tone: q.category, href: fragment({ vhost: q.vhost, queue: q.name }) });
const destination = (link) => (link.kind === "queue" ? data.queues : data.exchanges)[link.to];

// The links of an exchange that pass the search and the filter.
function shownLinks(x) {
  return x.links.filter((link) => (link.kind === "queue" ? hasVerdict(destination(link)) : !state.has("verdict"))
    && matches([objectTexts(x), destination(link).name, link.labels]));
}

function exchangeCard(x) {
  const inlets = data.exchanges.flatMap((from) => from.links
    .filter((link) => destination(link) === x).map((link) => ({ ...link, ...exchangeNode(from) })));
  const outlets = shownLinks(x).map((link) => ({ ...link, ...(link.kind === "queue" ? queueNode : exchangeNode)(destination(link)) }));
  const [left, leftPager] = paged(inlets, "inlets"), [right, rightPager] = paged(outlets, "page");
  return card("exchange", x.name, x.kind, place(x),
    factList(x.address), x.notes.length > 0 && html("small", {}, x.notes.join(" ")), rightPager,
    html("div", { class: "canvas" }, diagram({ ...exchangeNode(x), href: "" }, left, right)),
    leftPager && [html("h3", {}, "Exchanges that feed it"), leftPager]);
}

function routingView() {
  const found = data.exchanges.filter((x) => !state.has("verdict") && matches(objectTexts(x)) || shownLinks(x).length);
  const status = `${found.length} of ${count(data.exchanges.length, "exchange")}`;
  if (!found.length) return { status, content: [] };
  const index = Math.max(0, found.findIndex((x) => isChosen(x, "exchange")));
  const [rows, pager] = paged(found, "list", Math.floor(index / PAGE_SIZE) + 1);
  const choices = rows.map((x, i) => html("a", {
    id: `exchange-${i}`, class: "choice", href: filtered({ vhost: x.vhost, exchange: x.name }), "aria-current": x === found[index] && "true",
  }, html("code", {}, x.name), html("small", {}, severalVhosts ? x.vhost : x.kind)));
  return { status, content: html("div", { class: "routing" }, html("nav", { "aria-label": "Exchanges" }, choices, pager), exchangeCard(found[index])) };
}

const views = [
  { name: "overview", title: "Overview", draw: queuesView, filters: ["verdict"] },
  { name: "queues", title: "Queues", draw: queuesView, filters: ["verdict", "readiness", "queue", "family"] },
  { name: "findings", title: "Findings", draw: findingsView, filters: ["code"] },
  { name: "routing", title: "Routing", draw: routingView, filters: ["verdict"] },
  { name: "users", title: "Users", draw: usersView, filters: [] },
  data.services && { name: "services", title: "Services", draw: servicesView, filters: [] },
].filter(Boolean);

// The overview is of the whole estate, so a search or a filter leaves it for the queues.
function chosenView() {
  const [overview, queueList] = views;
  const named = views.find((v) => v.name === state.get("view")) ?? overview;
  return named === overview && (terms.length || queueList.filters.some((key) => state.has(key))) ? queueList : named;
}

function drawShares() {
  for (const tally of byId("readiness").children) {
    const share = html("span", { class: tally.classList[1] });
    share.style.flexGrow = tally.querySelector("b").textContent;
    byId("shares").append(share);
  }
}

function render() {
  state = new URLSearchParams(location.hash.slice(1));
  const query = state.get("q") ?? "", focused = document.activeElement;
  terms = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (byId("search").value !== query) byId("search").value = query;

  const view = chosenView();
  byId("overview").hidden = view.name !== "overview";
  byId("verdicts").hidden = !view.filters.includes("verdict");
  fill(emptied("views"), {}, views.map((v) =>
    html("a", { id: `view-${v.name}`, href: v.name === "overview" ? "#view=overview" : filtered({ view: v.name }), "aria-current": v === view && "page" }, v.title)));
  for (const tally of byId("verdicts").querySelectorAll("a")) {
    const active = tally.dataset.verdict === state.get("verdict");
    tally.href = filtered({ view: view.name, verdict: !active && tally.dataset.verdict });
    tally.ariaCurrent = active ? "true" : null;
  }

  const { status, content } = view.draw();
  const narrowed = terms.length || view.filters.some((key) => state.has(key));
  fill(emptied("status"), {}, [status, narrowed && [" · ", html("a", { href: fragment({ view: view.name }) }, "show all")]]);
  fill(emptied("view"), {}, [content]);
  // Someone on a keyboard keeps their place when the link they followed is redrawn or hidden.
  if (!focused.isConnected) (byId(focused.id) ?? byId("view")).focus();
  else if (focused.closest("[hidden]")) byId("view").focus();
}

function emptied(id) {
  byId(id).replaceChildren();
  return byId(id);
}

byId("search").addEventListener("input", (event) => {
  history.replaceState(null, "", filtered({ q: event.target.value }));
  render();
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
});
addEventListener("hashchange", render);
drawShares();
render();
