// The search page. The address holds all of its state, so reloading, Back and shared links work.
// It shows whatever comes from a document by `userName` and `userText`, of pages.js.
"use strict";

const PAGE_SIZE = 10;
const PATIENCE_SECONDS = 15;
const SHOWN_CHARACTERS = 80; // of a query, so that a long one leaves the hits in view
const MARK_WITHIN = 400; // characters of an excerpt's start
const MODES = {
  hybrid: "Ranks by meaning and by shared words together.",
  vectors: "Finds the documents that are nearest in meaning, so a hit may share no word.",
  bm25: "Finds only documents that hold one of the words, in any of its forms.",
};
const SIGNS = { "=": "is", "!=": "is not", ">=": "is at least", "<=": "is at most" };
const EXAMPLES = { dates: "A date, such as 2024-01-31", numbers: "A number" };
const NO_SHARED_WORD = "no word of the search, only something like it.";

let pending = new AbortController();
let siteUrl = null; // where the indexed files are published, if the server was told
let longestQuery = Infinity;
let fields = null; // each field's values, once the server has said what they are

// The address

function currentState() {
  const given = new URLSearchParams(location.search);
  return {
    q: given.get("q") || "",
    like: given.get("like"),
    doc: given.get("doc"),
    at: given.get("at"), // the words at which the document opens
    mode: Object.keys(MODES).includes(given.get("mode")) ? given.get("mode") : "hybrid",
    where: given.getAll("where"),
    page: Math.max(1, parseInt(given.get("page"), 10) || 1),
    from: parseInt(given.get("from"), 10) || null, // the query's page, while "More like this" is shown
  };
}

function addressWith(changes) {
  const state = { ...currentState(), doc: null, at: null, page: 1, ...changes };
  const address = new URLSearchParams();
  if (state.q) address.set("q", state.q);
  if (state.like !== null) address.set("like", state.like);
  if (state.doc !== null) address.set("doc", state.doc);
  if (state.at) address.set("at", state.at);
  if (state.mode !== "hybrid") address.set("mode", state.mode);
  for (const condition of state.where) address.append("where", condition);
  if (state.page > 1) address.set("page", state.page);
  if (state.like !== null && state.from > 1) address.set("from", state.from);
  return `?${address}`;
}

function go(address) {
  if (address !== (location.search || "?")) history.pushState(null, "", address);
  return show();
}

// A change of mode or filter also takes up a query that has been typed since.
function refine(changes) {
  const typed = byId("query").value.trim();
  go(addressWith(typed === currentState().q ? changes : { q: typed, like: null, ...changes }));
}

// The server

class PassingFault extends Error {} // which the same request may not meet again

function ask(route, body, signal) {
  let timer;
  const message = `The server has not answered in ${PATIENCE_SECONDS} seconds.`;
  const late = new Promise((_, fail) => (timer = setTimeout(fail, 1000 * PATIENCE_SECONDS, new PassingFault(message))));
  return Promise.race([request(route, body, signal), late]).finally(() => clearTimeout(timer));
}

async function request(route, body, signal) {
  // A header holds only bytes, so the key goes as its UTF-8.
  const key = String.fromCharCode(...new TextEncoder().encode(sessionStorage.getItem("key") || ""));
  const response = await fetch(route, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: key ? { Authorization: `Bearer ${key}` } : {},
    signal,
  }).catch(() => {
    throw new PassingFault("The server cannot be reached. Check that it is running.");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  if (response.status === 401) {
    byId("login").hidden = false;
    byId("key").focus();
    throw new Error(key ? "That API key is wrong." : "This server needs an API key.");
  }
  const message = answer?.error?.message || `The server gave no answer (status ${response.status}).`;
  throw response.status === 400 ? new Error(message) : new PassingFault(message);
}

// Building elements

function shortened(text) {
  const characters = [...text];
  return characters.length > SHOWN_CHARACTERS ? `${characters.slice(0, SHOWN_CHARACTERS).join("")}…` : text;
}

const link = (text, changes) => element("a", { href: addressWith(changes) }, text);

function likeLink(id) {
  const { like, page, from } = currentState();
  return link("More like this", { like: id, from: like === null ? page : from });
}

function webAddress({ id, fields: { url }, anchor }) {
  const path = id.split("/").map(encodeURIComponent).join("/");
  try {
    const address = new URL(typeof url === "string" ? url : path, siteUrl);
    if (anchor) address.hash = anchor;
    return ["http:", "https:"].includes(address.protocol) ? address.href : null;
  } catch {
    return null; // it is relative, and there is no site to start from
  }
}

function heading(found, otherwise) {
  const name = userName(found.heading);
  const href = webAddress(found) || otherwise;
  return element("h2", { dir: name.dir }, href ? element("a", { href, rel: "noreferrer" }, name) : name);
}

function facts(found) {
  const shown = Object.entries(found.fields).filter(([name]) => name !== "url" || !webAddress(found));
  const values = shown.map(([name, value]) => {
    const text = [value].flat().map((item) => (typeof item === "object" ? JSON.stringify(item) : item));
    return `${name}: ${[...text.join(", ")].slice(0, 200).join("")}`;
  });
  const nodes = [found.id, ...values].flatMap((fact, place) => [place && " · ", userName(fact)]);
  return element("p", { className: "quiet" }, ...nodes);
}

const actions = (...links) => element("div", { className: "actions screen-only" }, ...links);

function hitItem(hit, note) {
  const excerpt = hit.excerpt.join("");
  const at = [...excerpt.replace(/^…|…$/g, "")].slice(0, SHOWN_CHARACTERS).join("");
  const whole = { doc: hit.id, at, page: currentState().page };
  return element(
    "li",
    {},
    heading(hit, addressWith(whole)),
    facts(hit),
    excerpt && userText(hit.excerpt),
    note && element("p", { className: "quiet" }, note),
    actions(link("Read it all", whole), likeLink(hit.id)),
  );
}

// A line stands where the matches end. A hit above it that shares no word says so itself.
function hitList(hits, hasWords) {
  // A document that the query names by its id has a full match.
  const matches = hits.map((hit) => !hasWords || hit.shares_a_word || hit.match === 1);
  const end = matches.lastIndexOf(true) + 1;
  const items = hits.map((hit, place) => hitItem(hit, place < end && !matches[place] && `This has ${NO_SHARED_WORD}`));
  if (end < hits.length) items.splice(end, 0, element("li", { className: "divider" }, `Those below have ${NO_SHARED_WORD}`));
  return element("ol", { className: "list" }, ...items);
}

// Showing a state

function say(id, text) {
  byId(id).textContent = text;
  if (id !== "status") byId(id).hidden = !text;
}

function showControls(state) {
  byId("query").value = state.q;
  byId("query").dir = direction(state.q);
  byId("search").elements.mode.value = state.mode;
  byId("mode-help").textContent = MODES[state.mode];
  for (const select of byId("choices").querySelectorAll("select")) {
    select.value = state.where.find((each) => [...select.options].some((o) => o.value === each)) || "";
  }
  const buttons = state.where.map((condition) => {
    const onclick = () => {
      byId("status").focus();
      refine({ where: state.where.filter((other) => other !== condition) });
    };
    return element("button", { onclick, ariaLabel: `Remove the filter ${condition}` }, `${condition} ✕`);
  });
  byId("conditions").replaceChildren(...buttons);
}

function choiceOf(name, values) {
  // Quotes keep a * or a leading sign from meaning anything.
  const condition = (value) => (/^[=<>"']|\*/.test(value) ? `${name}="${value}"` : `${name}=${value}`);
  const conditions = values.map(condition);
  const select = element("select", {}, new Option("any", ""), ...values.map((v) => new Option(v, condition(v))));
  select.onchange = () => {
    const others = currentState().where.filter((each) => !conditions.includes(each));
    refine({ where: [...others, select.value].filter(Boolean) });
  };
  return element("label", {}, `${name} `, select);
}

async function showAbout(signal) {
  const about = await ask("about", undefined, signal);
  fields = Object.entries(about.fields);
  longestQuery = about.longest_query;
  siteUrl = about.site_url?.replace(/\/*$/, "/");
  byId("size").textContent = counted(about.documents, "document");
  byId("field").replaceChildren(...fields.map(([name]) => new Option(name)));
  showSigns();
  const choices = fields.filter(([, values]) => values?.length);
  byId("choices").replaceChildren(...choices.map(([name, values]) => choiceOf(name, values)));
}

// Only a field of dates or numbers has a range. Finding that out reads all its values, so it waits until now.
async function showSigns() {
  const name = byId("field").value;
  const offer = (range) => {
    const chosen = byId("sign").value;
    const signs = Object.keys(SIGNS).slice(0, range ? 4 : 2);
    byId("sign").replaceChildren(...signs.map((sign) => new Option(SIGNS[sign], sign, false, sign === chosen)));
    byId("value").placeholder = EXAMPLES[range] || "* stands for any text";
  };
  offer(null);
  if (!name || !byId("filters").open) return;
  try {
    const { range } = await ask(`fields/${encodeURIComponent(name)}`);
    if (name === byId("field").value) offer(range);
  } catch (error) {
    say("error", error.message);
  }
}

async function showDocument(state, signal) {
  const found = await ask("document", { id: state.doc, query: state.like === null ? state.q : "" }, signal);
  const back = link("Back to the results", { page: state.page });
  const text = userText(found.parts);
  byId("results").replaceChildren(element("article", {}, heading(found), facts(found), actions(back, likeLink(found.id)), text));
  say("status", "The whole document");
  scrollToMatch(text, state.at || "");
}

// To the first mark of the excerpt that starts with those words, or else to the words themselves.
function scrollToMatch(text, words) {
  // An excerpt is on one line, with a dot where a line ended.
  const letters = [...words.replace(/[\s·]/g, "")].map((letter) => `\\u{${letter.codePointAt(0).toString(16)}}`);
  const start = Math.max(0, text.textContent.search(new RegExp(letters.join("[\\s·]*"), "u")));
  const range = new Range();
  const nodes = document.createTreeWalker(text, NodeFilter.SHOW_TEXT);
  for (let node, place = 0; (node = nodes.nextNode()); place += node.length) {
    if (place <= start) {
      range.selectNodeContents(node);
      range.setStart(node, Math.min(start - place, node.length));
    } else if (node.parentNode.matches("mark") && (!words || place < start + MARK_WITHIN)) {
      range.selectNodeContents(node);
      break;
    }
  }
  const { top } = range.getBoundingClientRect();
  if (top > 0.8 * innerHeight) scrollBy(0, top - innerHeight / 3);
}

// From "More like this", to whatever it was chosen from.
function wayBack({ q, where, like, from }) {
  if (!q && !where.length) return link("Back to that document", { like: null, doc: like });
  return link(q ? `Back to “${shortened(q)}”` : "Back to the list", { like: null, page: from || 1 });
}

async function showHits(state, signal) {
  const offset = (state.page - 1) * PAGE_SIZE;
  // The nearest to a document are always shown, however far they are.
  const subject = state.like === null ? { query: state.q, only_matches: true } : { like: state.like };
  const options = { mode: state.mode, where: state.where, top: PAGE_SIZE, offset, mark: true };
  const { hits, total, like, missing_words } = await ask("search", { ...subject, ...options }, signal);
  const subjectName = like ? like.heading : state.q;
  const what = subjectName ? [like ? " like “" : " for “", userName(shortened(subjectName)), "”"] : [" under these filters"];
  const ranks = `${offset + 1}–${offset + hits.length}`;
  const status = byId("status");
  if (hits.length) {
    status.replaceChildren(like ? `${ranks} of the documents most` : `${ranks} of ${counted(total, "document")}`, ...what);
  } else if (total) {
    status.replaceChildren(`There are only ${counted(total, "document")}`, ...what, ".");
  } else {
    const unfiltered = state.where.length && link("Try without the filters", { where: [] });
    status.replaceChildren("No documents", ...what, ". ", unfiltered || (like ? "" : "Try other words."));
  }
  if (like) status.append(" · ", wayBack(state));
  say("missing", missing_words.length ? `No document holds: ${shortened(missing_words.join(", "))}` : "");
  byId("results").replaceChildren(hitList(hits, !like && state.q));
  if (state.page > 1) byId("pages").append(link("← Previous", { page: state.page - 1 }));
  if (offset + PAGE_SIZE < total) byId("pages").append(link("Next →", { page: state.page + 1 }));
}

async function show() {
  pending.abort();
  const { signal } = (pending = new AbortController());
  const state = currentState();
  const isEmpty = !state.q && state.like === null && state.doc === null && !state.where.length;
  document.title = state.q ? `${shortened(state.q)} – Search` : "Search";
  showControls(state);
  byId("results").replaceChildren();
  byId("pages").replaceChildren();
  say("error", "");
  say("missing", "");
  say("status", isEmpty ? "Type some words to search for." : "Searching…");
  try {
    if (!fields) {
      await showAbout(signal);
      const typed = byId("query").value;
      showControls(state);
      byId("query").value = typed;
    }
    if ([...state.q].length > longestQuery) {
      throw new Error(`That query is too long. Shorten it to ${counted(longestQuery, "character")} or fewer.`);
    }
    if (!isEmpty) await (state.doc === null ? showHits : showDocument)(state, signal);
  } catch (error) {
    if (signal.aborted) return; // a newer search has taken over
    say("status", "");
    say("error", error.message);
    if (error instanceof PassingFault) byId("error").append(" ", element("button", { onclick: show }, "Try again"));
  }
}

// What the user does

function onSubmit(id, handle) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}

onSubmit("search", () => go(addressWith({ q: byId("query").value.trim(), like: null })));
onSubmit("condition", () => {
  const condition = byId("field").value + byId("sign").value + byId("value").value;
  byId("value").value = "";
  refine({ where: [...new Set([...currentState().where, condition])] });
});
onSubmit("login", () => {
  sessionStorage.setItem("key", byId("key").value.trim());
  byId("key").value = "";
  byId("login").hidden = true;
  byId("query").focus();
  refine({ doc: currentState().doc, page: currentState().page });
});
byId("field").addEventListener("change", showSigns);
byId("filters").addEventListener("toggle", showSigns);
byId("modes").addEventListener("change", (event) => refine({ mode: event.target.value }));
byId("query").addEventListener("input", ({ target }) => (target.dir = direction(target.value)));
document.addEventListener("click", (event) => {
  const address = event.target.closest("a")?.getAttribute("href");
  if (!address?.startsWith("?") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.replaceState({ top: scrollY }, ""); // for Back
  byId("status").focus(); // the link is about to go, and the keyboard's focus would go with it
  scrollTo(0, 0);
  go(address);
});
addEventListener("popstate", ({ state }) => show().then(() => state && scrollTo(state)));
show();
