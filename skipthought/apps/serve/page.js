// The search page. The address holds all of its state, so reloading, Back and shared links work.
// Whatever comes from a document is added as a text node, and never as markup.
"use strict";

const PAGE_SIZE = 10;
const PATIENCE_SECONDS = 15;
const SHOWN_CHARACTERS = 80; // of a query, so that a long one leaves the hits in view
const MODES = {
  hybrid: "Ranks by meaning and by shared words together.",
  vectors: "Finds the documents that are nearest in meaning, so a hit may share no word.",
  bm25: "Finds only documents that hold one of the words, in any of its forms.",
};
const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}\p{Script=Syriac}\p{Script=Thaana}]/gu;

const byId = (id) => document.getElementById(id);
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
    section: given.get("section"),
    mode: Object.keys(MODES).includes(given.get("mode")) ? given.get("mode") : "hybrid",
    where: given.getAll("where"),
    page: Math.max(1, parseInt(given.get("page"), 10) || 1),
    from: parseInt(given.get("from"), 10) || null, // the query's page, while "More like this" is shown
  };
}

function addressWith(changes) {
  const state = { ...currentState(), doc: null, section: null, page: 1, ...changes };
  const address = new URLSearchParams();
  if (state.q) address.set("q", state.q);
  if (state.like !== null) address.set("like", state.like);
  if (state.doc !== null) address.set("doc", state.doc);
  if (state.section) address.set("section", state.section);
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

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

// By most of its letters. The browser's own rule goes by the first.
function direction(text) {
  const count = (pattern) => (text.match(pattern) || []).length;
  return 2 * count(RIGHT_TO_LEFT) > count(/\p{L}/gu) ? "rtl" : "ltr";
}

const withMarks = (parts) => parts.map((part, place) => (place % 2 ? element("mark", {}, part) : part));

function marked(parts, className = "") {
  return element("p", { className, dir: direction(parts.join("")) }, ...withMarks(parts));
}

function shortened(text) {
  const characters = [...text];
  return characters.length > SHOWN_CHARACTERS ? `${characters.slice(0, SHOWN_CHARACTERS).join("")}…` : text;
}
const link = (text, changes) => element("a", { href: addressWith(changes) }, text);

function likeLink(id) {
  const { like, page, from } = currentState();
  return link("More like this", { like: id, from: like === null ? page : from });
}

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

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
  const [first, ...rest] = found.heading || [found.title || ""];
  const start = found.title ? first : `Document ${found.id}${found.section ? " › " : ""}${first}`;
  const nodes = withMarks([start, ...rest]);
  const href = webAddress(found) || otherwise;
  const content = href ? [element("a", { href, rel: "noreferrer" }, ...nodes)] : nodes;
  return element("h2", { dir: direction(start + rest.join("")) }, ...content);
}

function facts(found) {
  const shown = Object.entries(found.fields).filter(([name]) => name !== "url" || !webAddress(found));
  const values = shown.map(([name, value]) => {
    const text = [value].flat().map((item) => (typeof item === "object" ? JSON.stringify(item) : item));
    return `${name}: ${[...text.join(", ")].slice(0, 200).join("")}`;
  });
  const all = [found.title && found.id, ...values].filter(Boolean);
  const nodes = all.flatMap((fact, place) => [place && " · ", element("bdi", {}, fact)]);
  return element("p", { className: "quiet" }, ...nodes);
}

function hitItem(hit) {
  const whole = { doc: hit.id, section: hit.section === hit.title ? null : hit.section, page: currentState().page };
  const actions = element("div", { className: "actions" }, link("Read it all", whole), likeLink(hit.id));
  return element("li", {}, heading(hit, addressWith(whole)), facts(hit), marked(hit.excerpt), actions);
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
  const choices = fields.filter(([, values]) => values?.length);
  byId("choices").replaceChildren(...choices.map(([name, values]) => choiceOf(name, values)));
}

async function showDocument(state, signal) {
  const found = await ask("document", { id: state.doc, query: state.like === null ? state.q : "" }, signal);
  const actions = element(
    "div",
    { className: "actions" },
    link("Back to the results", { page: state.page }),
    likeLink(found.id),
  );
  const text = marked(found.parts || [found.text], "whole");
  byId("results").replaceChildren(element("article", {}, heading(found), facts(found), actions, text));
  say("status", "The whole document");
  if (state.section) scrollToText(text, `\n\n${state.section}\n`);
}

function scrollToText(paragraph, wanted) {
  let place = paragraph.textContent.indexOf(wanted);
  for (const node of place < 0 ? [] : paragraph.childNodes) {
    if (place < node.textContent.length) {
      const range = new Range();
      range.selectNodeContents(node);
      range.setStart(node.firstChild || node, place);
      return scrollBy(0, range.getBoundingClientRect().top);
    }
    place -= node.textContent.length;
  }
}

async function showHits(state, signal) {
  const offset = (state.page - 1) * PAGE_SIZE;
  const subject = state.like === null ? { query: state.q } : { like: state.like };
  const options = { mode: state.mode, where: state.where, top: PAGE_SIZE, offset, mark: true, only_matches: true };
  const { hits, total, like, missing_words } = await ask("search", { ...subject, ...options }, signal);
  const query = shortened(state.q);
  const what = like ? `like ${shortened(like.title || like.id)}` : query ? `for “${query}”` : "under these filters";
  if (hits.length) {
    say("status", `${offset + 1}–${offset + hits.length} of ${counted(total, "document")} ${what}`);
  } else {
    const advice = state.where.length ? "Try removing a filter." : "Try other words.";
    say("status", total ? `There are only ${counted(total, "document")} ${what}.` : `No documents ${what}. ${advice}`);
  }
  if (like && state.q) byId("status").append(" · ", link(`Back to “${query}”`, { like: null, page: state.from || 1 }));
  say("missing", missing_words.length ? `No document holds: ${shortened(missing_words.join(", "))}` : "");
  byId("results").replaceChildren(element("ol", {}, ...hits.map(hitItem)));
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
