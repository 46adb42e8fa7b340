"use strict";
// Users' text only ever reaches the page as text nodes and attributes, never as markup.

const PAGE_SIZE = 48;
const BINS = 30;
const OVERVIEW = 1.5; // The whole photograph's place in a thumbnail is this many times as wide as it is high.
const DISTRIBUTIONS = ["vcdr", "hcdr", "disc_area", "disc_fovea_angle", "confidence"];

const byId = (id) => document.getElementById(id);
const facts = JSON.parse(byId("facts").textContent);
const rows = JSON.parse(byId("rows").textContent);
const place = new Map(facts.columns.map((column, index) => [column, index]));
const dialog = document.querySelector("dialog");

let sorted = []; // All the rows, in the chosen order.
let orderInWords = "";
let shown = []; // Those of them that pass the filters.
let page = 0;
let enlarged = 0;

// ---- Rows

const cell = (row, column) => row[place.get(column)];
const isEmpty = (value) => value === null || value === "";
const outputName = (row) => row[facts.columns.length] || cell(row, "image");
const hasThumbnail = (row) => row[facts.columns.length + 1] === 1;
const count = (number) => number.toLocaleString("en");
const rounded = (number) => String(Number(number.toPrecision(3)));

function address(path) {
  return path.split("/").map(encodeURIComponent).join("/");
}

function photographAddress(row) {
  const image = cell(row, "image");
  if (facts.folderUrl === null || !/\.(jpe?g|png|webp|bmp)$/i.test(image) || !image.isWellFormed?.()) return null;
  return `${facts.folderUrl}/${address(image.replaceAll(facts.separator, "/"))}`;
}

function element(tag, attributes = {}, ...children) {
  const isSvg = ["svg", "g", "path", "image", "rect", "title"].includes(tag);
  const made = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// ---- Order and filters

// Returns a column as numbers, with NaN for an empty cell, or null if it holds anything but numbers.
function numbersIn(someRows, column) {
  const index = place.get(column);
  const numbers = new Float64Array(someRows.length);
  for (let i = 0; i < someRows.length; i++) {
    const value = someRows[i][index];
    numbers[i] = isEmpty(value) ? NaN : Number(value);
    if (!isEmpty(value) && !Number.isFinite(numbers[i])) return null;
  }
  return numbers;
}

function sortByNeed() {
  const groups = new Map(facts.statuses.map((status) => [status, []]));
  for (const row of rows) groups.get(cell(row, "status")).push(row);
  const index = place.get("confidence");
  const confidence = (row) => row[index] ?? 2; // Rows without one come last.
  sorted = [...groups.values()].flatMap((group) => group.sort((a, b) => confidence(a) - confidence(b)));
  const present = facts.statuses.filter((status) => groups.get(status).length);
  const steps = present.length > 1 ? [`by status (${present.join(", ")})`] : [];
  const first = rows.find((row) => row[index] !== null);
  if (first && rows.some((row) => row[index] !== null && row[index] !== first[index])) {
    steps.push("least confident first");
  } else if (first && rows.some((row) => row[index] === null)) {
    steps.push("those with a confidence first");
  } else {
    steps.push("in the table's order");
  }
  orderInWords = steps.join(", then ");
}

function sortBy(column, descending) {
  const index = place.get(column);
  const filled = rows.filter((row) => !isEmpty(row[index]));
  const keys = numbersIn(filled, column) ?? filled.map((row) => String(row[index]));
  const compare = keys instanceof Float64Array ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  const sign = descending ? -1 : 1;
  const order = filled.map((_, i) => i).sort((a, b) => sign * compare(keys[a], keys[b]));
  sorted = order.map((i) => filled[i]).concat(rows.filter((row) => isEmpty(row[index])));
  if (!filled.length) {
    orderInWords = `in the table's order, since ${column} is empty`;
  } else {
    orderInWords = `by ${column}, ${descending ? "highest" : "lowest"} first`;
    if (filled.length < rows.length) orderInWords += ", with empty cells last";
  }
}

function sort() {
  const column = byId("sort").value;
  byId("descending").disabled = !column;
  if (column) sortBy(column, byId("descending").checked);
  else sortByNeed();
  filter();
}

function filter() {
  const statuses = new Set(facts.statuses.filter((status) => byId(`show-${status}`).checked));
  const plain = (text) => text.normalize().toLowerCase();
  const words = plain(byId("search").value).split(/\s+/).filter(Boolean);
  const text = (row) => plain(row.filter((value) => typeof value === "string").join("\n"));
  shown = sorted.filter((row) => statuses.has(cell(row, "status")));
  if (byId("only-corrected").checked) shown = shown.filter((row) => cell(row, "corrected"));
  if (words.length) shown = shown.filter((row) => words.every((word) => text(row).includes(word)));
  showPage(0);
  showDistributions();
}

// ---- Distributions

function histogram(column) {
  const values = numbersIn(shown, column)?.filter((value) => !Number.isNaN(value)).sort();
  if (!values?.length) return "";
  const low = values[0];
  const high = values.at(-1);
  const counts = new Array(BINS).fill(0);
  for (const value of values) counts[Math.min(Math.floor(((value - low) / (high - low || 1)) * BINS), BINS - 1)]++;
  const tallest = Math.max(...counts);
  const edge = (bin) => rounded(low + (bin * (high - low)) / BINS);
  const bars = counts.map((number, bin) => {
    const height = number ? Math.max(number / tallest, 0.03) : 0; // A single outlier stays visible.
    const tip = element("title", {}, `${edge(bin)} to ${edge(bin + 1)}: ${count(number)}`);
    return element("rect", { x: bin, y: 1 - height, width: 0.9, height }, tip);
  });
  const median = (values[(values.length - 1) >> 1] + values[values.length >> 1]) / 2;
  return element(
    "figure",
    {},
    element("figcaption", {}, element("b", {}, column), ` median ${rounded(median)} of ${count(values.length)}`),
    element("svg", { viewBox: `0 0 ${BINS} 1`, preserveAspectRatio: "none" }, ...bars),
    element("div", {}, element("span", {}, rounded(low)), element("span", {}, rounded(high))),
  );
}

function showDistributions() {
  const columns = new Set([...DISTRIBUTIONS, byId("sort").value].filter((column) => column && column !== "mask"));
  byId("distributions").replaceChildren(...[...columns].map(histogram));
}

// ---- Pictures

// Each photograph's outlines lie in a script beside its thumbnail, which calls this.
function receiveOutlines(marks) {
  document.currentScript.marks = marks;
}

function loadOutlines(row) {
  return new Promise((resolve) => {
    if (!hasThumbnail(row)) return resolve(null);
    const script = element("script", { src: `thumbnails/${address(outputName(row))}.js` });
    script.onload = script.onerror = () => {
      script.remove();
      resolve(script.marks ?? null);
    };
    document.head.append(script);
  });
}

// Returns the outlines in the photograph's pixels, in which a pixel's centre has whole coordinates.
function outlines(marks, armLength) {
  const line = (part, d) => element("g", { class: part }, element("path", { class: "edge", d }), element("path", { d }));
  const closed = (edges) => edges.map((edge) => `M${edge.map((tenths) => tenths / 10).join(" ")}Z`).join("");
  const cross = ([x, y]) => `M${x - armLength} ${y}h${2 * armLength}M${x} ${y - armLength}v${2 * armLength}`;
  const lines = [line("cup", closed(marks.cup))];
  if (marks.centre) lines.push(line("disc", closed(marks.disc) || cross(marks.centre)));
  if (marks.fovea) lines.push(line("fovea", cross(marks.fovea)));
  return lines;
}

function box(marks, isCloseUp) {
  if (!isCloseUp) return { x: -0.5, y: -0.5, width: marks.size[0], height: marks.size[1] };
  const side = marks.closeUp;
  return { x: marks.centre[0] - side / 2, y: marks.centre[1] - side / 2, width: side, height: side };
}

// Returns the close-up or the whole photograph, drawn from the thumbnail, with the outlines on top.
function view(row, marks, isCloseUp, attributes) {
  const { x, y, width, height } = box(marks, isCloseUp);
  const side = isCloseUp ? width : Math.max(width / OVERVIEW, height);
  const left = isCloseUp ? -OVERVIEW * side : (width - OVERVIEW * side) / 2;
  const thumbnail = element("image", {
    href: `thumbnails/${address(outputName(row))}.jpg`,
    x: x + left,
    y: y + (height - side) / 2,
    width: (OVERVIEW + 1) * side,
    height: side,
    preserveAspectRatio: "none",
  });
  const viewBox = `${x} ${y} ${width} ${height}`;
  const clipped = element("svg", { x, y, width, height, viewBox }, thumbnail, ...outlines(marks, width / 60));
  return element("svg", { viewBox, ...attributes }, clipped);
}

// Lays the photograph itself over the thumbnail, if the browser can read it and shows it as odexp saw it.
function sharpen(picture, row, marks) {
  const href = photographAddress(row);
  if (!href) return;
  const photograph = new Image();
  photograph.onload = () => {
    if (photograph.naturalWidth !== marks.size[0] || photograph.naturalHeight !== marks.size[1]) return;
    picture.querySelector("image").after(element("image", { href, class: "photograph", ...box(marks, false) }));
  };
  photograph.src = href;
}

// ---- The page of cards

function caption(row) {
  const parts = [];
  const add = (column, words) => isEmpty(cell(row, column)) || parts.push(words(cell(row, column)));
  if (cell(row, "status") !== "ok") parts.push(element("b", {}, cell(row, "status")));
  if (cell(row, "corrected")) parts.push(element("b", {}, "corrected"));
  add("message", String);
  add("vcdr", (value) => `vCDR ${value.toFixed(2)}`);
  add("eye", (value) => `${value} eye`);
  add("confidence", (value) => `confidence ${value.toFixed(2)}`);
  const column = byId("sort").value;
  if (!["", "image", "status", "message", "vcdr", "eye", "confidence", "corrected", "mask"].includes(column)) {
    add(column, (value) => `${column} ${value}`);
  }
  return parts.flatMap((part) => [" · ", part]).slice(1);
}

function card(row, index) {
  const title = element("h2", { title: facts.folder + cell(row, "image") }, cell(row, "image"));
  const figure = element("figure", { class: `card ${cell(row, "status")}`, tabindex: 0, role: "button" });
  figure.append(element("figcaption", {}, title, ...caption(row)));
  figure.onclick = () => enlarge(index);
  figure.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    enlarge(index);
  };
  if (hasThumbnail(row)) {
    const picture = element("svg", { viewBox: `0 0 ${OVERVIEW + 1} 1` });
    figure.prepend(picture);
    loadOutlines(row).then((marks) => {
      if (!marks) return picture.remove();
      picture.append(view(row, marks, false, { width: OVERVIEW, height: 1 }));
      if (marks.centre) picture.append(view(row, marks, true, { x: OVERVIEW, width: 1, height: 1 }));
    });
  }
  return figure;
}

function showPage(number) {
  page = number;
  const start = page * PAGE_SIZE;
  const visible = shown.slice(start, start + PAGE_SIZE);
  document.querySelector("main").replaceChildren(...visible.map((row, offset) => card(row, start + offset)));
  byId("order").textContent = visible.length
    ? `${count(start + 1)} to ${count(start + visible.length)} of ${count(shown.length)}, ${orderInWords}.`
    : "No photograph passes the search and the filters.";
  byId("previous-page").disabled = page === 0;
  byId("next-page").disabled = start + PAGE_SIZE >= shown.length;
}

// ---- The large view

function details(row) {
  const lines = [];
  for (const column of facts.columns) {
    let value = cell(row, column);
    if (isEmpty(value)) continue;
    if (column === "image") value = facts.folder + value;
    const link = () => element("a", { href: `masks/${address(outputName(row))}.png` }, `masks/${outputName(row)}.png`);
    const content = column === "mask" ? link() : String(value);
    lines.push(element("tr", {}, element("th", {}, column), element("td", {}, content)));
  }
  return element("table", {}, ...lines);
}

async function enlarge(index) {
  if (index < 0 || index >= shown.length) return;
  enlarged = index;
  const row = shown[index];
  byId("title").textContent = cell(row, "image");
  byId("position").textContent = `${count(index + 1)} of ${count(shown.length)}`;
  byId("details").replaceChildren(details(row));
  byId("picture").replaceChildren();
  if (!dialog.open) dialog.showModal();
  const marks = await loadOutlines(row);
  if (shown[enlarged] !== row) return; // The user has stepped on.
  if (!marks) return byId("picture").replaceChildren(element("p", {}, "There is no thumbnail of this photograph."));
  const picture = view(row, marks, marks.centre !== null && !byId("whole").checked, {});
  byId("picture").replaceChildren(picture);
  sharpen(picture, row, marks);
}

function handleKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("#search, select")) return;
  const step = { ArrowLeft: "previous", ArrowRight: "next" }[event.key];
  const toggle = { d: "disc", c: "cup", f: "fovea", w: "whole" }[event.key.toLowerCase()];
  if (dialog.open && (step || toggle)) byId(step || toggle).click();
  else if (step) byId(`${step}-page`).click();
  else if (event.key === "/" && !dialog.open) byId("search").focus();
  else return;
  event.preventDefault();
}

function start() {
  const done = rows.length < facts.total ? `${count(rows.length)} of ${count(facts.total)} (interrupted)` : count(rows.length);
  byId("summary").textContent = `Photographs: ${done}. The outlines are ${facts.description}.`;
  byId("sort").append(...facts.columns.map((column) => element("option", { value: column }, column)));
  const addFilter = (id, kind, words, attributes, test) => {
    const box = element("input", { type: "checkbox", id, autocomplete: "off", ...attributes });
    box.onchange = filter;
    byId("controls").append(element("label", { class: kind }, box, ` ${words}: ${count(rows.filter(test).length)}`));
  };
  for (const status of facts.statuses) {
    addFilter(`show-${status}`, status, status, { checked: "" }, (row) => cell(row, "status") === status);
  }
  addFilter("only-corrected", "", "only corrected", {}, (row) => cell(row, "corrected"));

  byId("search").oninput = filter;
  byId("sort").onchange = byId("descending").onchange = sort;
  byId("previous-page").onclick = () => showPage(page - 1);
  byId("next-page").onclick = () => showPage(page + 1);
  byId("previous").onclick = () => enlarge(enlarged - 1);
  byId("next").onclick = () => enlarge(enlarged + 1);
  byId("whole").onchange = () => enlarge(enlarged);
  byId("close").onclick = () => dialog.close();
  for (const part of ["disc", "cup", "fovea"]) {
    byId(part).onchange = () => dialog.classList.toggle(`hide-${part}`, !byId(part).checked);
  }
  dialog.onclose = () => {
    if (Math.floor(enlarged / PAGE_SIZE) !== page) showPage(Math.floor(enlarged / PAGE_SIZE));
    document.querySelectorAll(".card")[enlarged % PAGE_SIZE].focus();
  };
  document.onkeydown = handleKey;
  sort();
}

start();
