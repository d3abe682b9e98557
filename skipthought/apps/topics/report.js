// Lists and finds the texts of a topics report, and draws its map and its charts.
// A text is known by its number, which is its place in each of the lists of `data`.
"use strict";

const data = JSON.parse(byId("data").textContent);
const { topics, texts, topicOf, ids, copies, dates, points, timeline } = data;
const isCut = new Set(data.cut);
const everyText = [...texts.keys()];
const PAGE = 10; // texts
const EXCERPT = 320; // characters

const titleOf = (topic) => (topic === null ? "No topic" : `${topic}. ${topics[topic].name}`);
const percent = (share) => `${Number((100 * share).toFixed(3))}%`;
const quiet = (...children) => element("div", { className: "quiet" }, ...children);
const button = (label, onclick, className = "") => element("button", { onclick, className }, label);

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Texts

// A long one shows the part round its first match, until the rest is asked for.
function textItem(number, { pattern, id = ids[number][0], hasTopic, isWhole }) {
  const text = texts[number];
  const topic = topicOf[number];
  const show = (part) => userText(pattern ? part.split(pattern) : part);
  const facts = quiet("Id ", userName(id));
  if (id === ids[number][0] && dates?.[number]) facts.append(` · ${dates[number]}`);
  if (copies[number] > 1) facts.append(` · ${counted(copies[number], "row")} have this text`);
  if (hasTopic) facts.append(" · ", element("a", { href: `#topic-${topic ?? "none"}` }, userName(titleOf(topic))));
  const whole = () => [show(text), isCut.has(number) ? quiet("This page holds only the start of this text.") : ""];
  if (isWhole || text.length <= 1.5 * EXCERPT) return element("li", {}, facts, ...whole());
  const match = pattern ? text.search(pattern) : 0;
  const start = match > EXCERPT / 2 ? match - EXCERPT / 4 : 0;
  const excerpt = text.slice(start, start + EXCERPT).replace(/\s*\n\s*/g, "\n");
  const item = element("li", {}, facts, show(`${start ? "…" : ""}${excerpt}${start + EXCERPT < text.length ? "…" : ""}`));
  const readAll = () => {
    item.replaceChildren(facts, ...whole());
    Object.assign(item.children[1], { tabIndex: 0 }).focus({ preventScroll: true });
    item.querySelector("mark")?.scrollIntoView({ block: "nearest" });
  };
  item.append(button("Read it all", readAll, "link"));
  return item;
}

function textList(numbers, itemOf) {
  const list = element("ol", { className: "list" });
  const more = button("", () => add(5 * PAGE));
  function add(count) {
    list.append(...numbers.slice(list.children.length, list.children.length + count).map(itemOf));
    const left = numbers.length - list.children.length;
    Object.assign(more, { hidden: !left, textContent: `Show more (${left.toLocaleString("en")} left)` });
  }
  add(PAGE);
  return element("div", {}, list, more);
}

// The typical ones first, and then those with the most copies.
function textsOf(topic) {
  const all = everyText.filter((number) => topicOf[number] === topic).sort((a, b) => copies[b] - copies[a]);
  return [...new Set([...(topics[topic]?.examples ?? []).filter((number) => topicOf[number] === topic), ...all])];
}

// A letter also finds its accented forms.
const unaccented = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").normalize("NFC");
const variants = { o: "ø", l: "ł", d: "đ", i: "ı", "'": "’" };
for (let code = 0xc0; code < 0x2000; code++) {
  const letter = String.fromCharCode(code);
  const bare = unaccented(letter).toLowerCase();
  if (bare !== letter.toLowerCase()) variants[bare] = (variants[bare] ?? "") + letter;
}
const anyAccent = (letter) => `[${letter}${variants[letter.toLowerCase()] ?? ""}][\\u0300-\\u036f]*`;

function find() {
  const query = byId("query").value.trim();
  const within = byId("within").value;
  const words = (unaccented(query).match(/"[^"]+"|[^\s"]+/g) ?? []).map((word) =>
    word.replaceAll('"', "").replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/[\p{L}']/gu, anyAccent).replace(/\s+/g, "\\s+"),
  );
  const patterns = words.map((word) => new RegExp(word, "iu"));
  const pattern = words.length ? new RegExp(`(${words.join("|")})`, "iu") : null;
  const plain = (id) => id.toLowerCase().replace(/^#/, "");
  const wanted = plain(query);
  // A file's id is its path, and its name is enough.
  const idOf = (number) => ids[number].find((id) => plain(id) === wanted || id.endsWith(`/${query}`));
  const pool = within ? textsOf(JSON.parse(within)) : query ? everyText : [];
  const byWords = pool.filter((number) => patterns.every((each) => each.test(texts[number])));
  const numbers = [...new Set([...(query ? everyText.filter(idOf) : []), ...byWords])];
  const rows = new Map();
  for (const number of numbers) rows.set(topicOf[number], (rows.get(topicOf[number]) ?? 0) + 1);
  const [most] = [...rows].sort((a, b) => b[1] - a[1]);
  const status = byId("matches");
  status.replaceChildren(query || within ? `Found ${counted(numbers.length, "different text")}.` : "");
  if (rows.size > 1) status.append(` The most, ${most[1].toLocaleString("en")}, are in `, userName(titleOf(most[0])), ".");
  byId("found").replaceChildren(textList(numbers, (number) => textItem(number, { pattern, id: idOf(number), hasTopic: true })));
}

function fillTopic(details) {
  if (details.dataset.isFilled) return;
  details.dataset.isFilled = "yes";
  const topic = JSON.parse(details.dataset.topic);
  const onTheMap = () => {
    byId("lit").value = topic;
    drawMap();
    byId("map-part").scrollIntoView();
  };
  const body = details.lastElementChild;
  if (topic !== null) body.append(button("Light it up on the map", onTheMap), timeline ? shareChart(topic) : "");
  body.append(textList(textsOf(topic), (number) => textItem(number, {})));
}

// The map. Places are shares of its sides, so that names keep their size on any screen.

const map = byId("map");
const dots = points
  .map(([number, x, y]) => ({ number, topic: topicOf[number], x: 0.04 + 0.92 * x, y: 0.05 + 0.91 * y }))
  .filter((dot) => dot.topic !== null)
  .sort((a, b) => a.topic - b.topic || a.x - b.x);
const ring = shape("circle", { id: "ring", r: 0 });
let pinned = null;

const least = (items, cost) => items.map((item) => [cost(item), item]).reduce((a, b) => (b[0] < a[0] ? b : a))[1];
const litDots = () => dots.filter((dot) => ["", String(dot.topic)].includes(byId("lit").value));

function drawMap() {
  const { width, height } = map.getBoundingClientRect();
  const lit = new Set(litDots());
  const circle = (dot) => {
    const look = lit.has(dot) ? "coloured" : "dim";
    return shape("circle", { cx: percent(dot.x), cy: percent(dot.y), r: width < 500 ? 3 : 4, class: look, style: `--topic: ${dot.topic}` });
  };
  map.replaceChildren(...dots.filter((dot) => !lit.has(dot)).map(circle), ...[...lit].map(circle));
  byId("dots").textContent = dots.length < texts.length ? `a sample of ${counted(dots.length, "text")}` : "the texts";
  const taken = [];
  for (const topic of new Set([...lit].map((dot) => dot.topic))) {
    // One of its dots, because a topic may lie in several patches.
    const own = dots.filter((dot) => dot.topic === topic);
    const { x, y } = least(own, (dot) => own.reduce((sum, other) => sum + Math.hypot(dot.x - other.x, dot.y - other.y), 0));
    const label = map.appendChild(shape("text", { y: percent(y) }));
    // Where there is no room for its first word, it has only its number.
    const fits = (lit.size < dots.length ? [titleOf(topic)] : []).concat(titleOf(topic).split(",")[0], topic).some((name) => {
      label.textContent = name;
      const half = label.getComputedTextLength() / 2 + 3;
      const box = { x: Math.min(Math.max(x * width, half), width - half), y: y * height, half };
      label.setAttribute("x", percent(box.x / width));
      const isFree = taken.every((other) => Math.abs(other.x - box.x) > other.half + half || Math.abs(other.y - box.y) > 15);
      return isFree && 2 * half < width && taken.push(box);
    });
    if (!fits) label.remove();
  }
  map.append(ring);
}

function pin(dot) {
  if (!dot) return;
  pinned = dot;
  for (const [name, value] of Object.entries({ cx: percent(dot.x), cy: percent(dot.y), r: 8 })) ring.setAttribute(name, value);
  byId("pinned").replaceChildren(element("ul", { className: "list" }, textItem(dot.number, { hasTopic: true, isWhole: true })));
  byId("pinned").scrollTop = 0;
  byId("map-row").scrollIntoView({ block: "nearest" });
}

// The nearest dot, since a finger is wider than one.
map.onclick = (event) => {
  const { left, top, width, height } = map.getBoundingClientRect();
  const distance = (dot) => Math.hypot(left + dot.x * width - event.clientX, top + dot.y * height - event.clientY);
  if (litDots().length) pin(least(litDots(), distance));
};

// Left and Right go through the texts, and Up and Down through the topics.
map.onkeydown = (event) => {
  const lit = litDots();
  const place = lit.indexOf(pinned);
  const isElsewhere = (dot) => dot.topic !== pinned?.topic;
  const moves = {
    ArrowRight: lit[place + 1],
    ArrowLeft: lit[place - 1],
    ArrowDown: lit.slice(place + 1).find(isElsewhere),
    ArrowUp: lit.slice(0, place).findLast(isElsewhere),
  };
  if (!(event.key in moves)) return;
  event.preventDefault();
  pin(moves[event.key]);
};

// Charts over time

// A thin period has a hollow bar. If `areShares`, it does not stretch the axis.
function chart(caption, counts, areShares) {
  const { names, totals, thin, period } = timeline;
  const values = counts.map((count, at) => (areShares ? count / (totals[at] || 1) : count));
  const highest = Math.max(...values.filter((_, at) => !areShares || totals[at] >= thin)) || 0;
  const most = highest > 0 ? highest : Math.max(...values) || 1;
  const unit = 10 ** Math.floor(Math.log10(most));
  const top = Math.max(areShares ? 0 : 2, unit * [1, 2, 4, 6, 8, 10].find((step) => step * unit >= most - 1e-9));
  const written = (value) => (areShares ? `${Number((100 * value).toFixed(1))}%` : value.toLocaleString("en"));
  const plot = shape("svg", { role: "img", "aria-label": `${caption}. The table below has the numbers.` });
  for (const level of [0, 0.5, 1]) {
    const y = percent(1 - level);
    plot.append(shape("line", { x1: 0, x2: "100%", y1: y, y2: y }), shape("text", { x: -6, y, dy: 4, "text-anchor": "end" }, written(level * top)));
  }
  const width = 1 / names.length;
  const ticks = new Set([0, names.length >> 1, names.length - 1]);
  const table = element("table", {}, element("tr", {}, ...[period, "texts", ...(areShares ? ["of", "share"] : [])].map((name) => element("th", {}, name))));
  names.forEach((name, at) => {
    const height = totals[at] ? Math.min(values[at] / top, 1) : 1;
    const inset = totals[at] ? 0.12 : 0;
    const look = totals[at] ? (totals[at] < thin ? "thin" : "") : "gap";
    const cells = [name, counts[at].toLocaleString("en"), ...(areShares ? [totals[at].toLocaleString("en"), totals[at] ? written(values[at]) : "–"] : [])];
    const place = { x: percent((at + inset) * width), width: percent((1 - 2 * inset) * width), y: percent(1 - height), height: percent(height) };
    plot.append(shape("rect", { ...place, class: look }, shape("title", {}, `${name}: ${cells.slice(1, 3).join(" of ")}`)));
    if (values[at] > top + 1e-9) plot.append(shape("text", { x: percent((at + 0.5) * width), y: -2, "text-anchor": "middle" }, "↑"));
    if (ticks.has(at)) {
      // Among many narrow bars, the first and last names must not stick out.
      const side = names.length < 5 ? 0.5 : at === 0 ? 0 : at === names.length - 1 ? 1 : 0.5;
      const middle = percent((at + 0.5) * width);
      plot.append(shape("line", { x1: middle, x2: middle, y1: "100%", y2: "105%", style: "stroke: var(--quiet)" }));
      plot.append(shape("text", { x: percent((at + side) * width), y: "100%", dy: 18, "text-anchor": ["start", "middle", "end"][2 * side] }, name));
    }
    table.append(element("tr", {}, ...cells.map((cell) => element("td", {}, cell))));
  });
  const notes = [`${caption}.`];
  if (totals.some((total) => total && total < thin)) notes.push(`Hollow: a ${period} with under ${thin} texts, which says little.`);
  if (totals.includes(0)) notes.push("Grey: no texts at all.");
  return element(
    "figure",
    {},
    element("div", { className: "plot" }, plot),
    element("figcaption", { className: "quiet" }, notes.join(" ")),
    element("details", {}, element("summary", { className: "quiet" }, "The numbers"), table),
  );
}

const shareChart = (topic) => chart(`Its share of each ${timeline.period}'s texts`, timeline.counts[topic], true);

// The page

for (const topic of topics.keys()) {
  for (const id of ["within", "lit"]) byId(id).append(new Option(titleOf(topic), topic));
}
if (byId("topic-none")) byId("within").append(new Option(titleOf(null), "null"));
for (const details of document.querySelectorAll(".topic")) details.ontoggle = () => fillTopic(details);
if (timeline) {
  byId("volume").append(chart(`How many texts each ${timeline.period} has`, timeline.totals, false));
  for (const change of byId("changes").children) change.append(shareChart(change.dataset.topic));
}

function openTopic(hash) {
  if (hash?.startsWith("#topic-")) byId(hash.slice(1))?.setAttribute("open", "");
}
addEventListener("click", (event) => openTopic(event.target.closest("a")?.hash));
openTopic(location.hash);

let typing;
byId("query").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(find, 150);
};
byId("within").onchange = find;
byId("lit").onchange = drawMap;
new ResizeObserver(drawMap).observe(map);
