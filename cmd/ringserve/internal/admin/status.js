// Paths come from clients, so everything from the server enters the page as text, through setText.

const pollEvery = 1000; // Milliseconds.
const lateAfter = 3000;
const giveUpAfter = 10000;

const $ = id => document.getElementById(id);
const verdictButtons = new Map([...$("verdicts").children].map(button => [button.dataset.held, button]));
const verdictName = held => verdictButtons.get(held)?.firstElementChild.textContent ?? held;

let status = null; // The last status that the server sent.
let answeredAt = null;
let chosenVerdict = null;
let pollNow = null; // Calling it ends the wait for the next poll.
let pointerX = null; // The pointer's position while it is over the chart.

// Formats.

const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
const count = new Intl.NumberFormat("en").format;
const plural = (n, one, many = one + "s") => `${count(n)} ${n === 1 ? one : many}`;
const rate = n => size(n) + "/s";

function size(n) {
  let unit = 0;
  for (; n >= 1023.5 && unit < units.length - 1; unit++) n /= 1024;
  return `${Number(n.toFixed(unit > 0 && n < 100 ? 1 : 0))} ${units[unit]}`;
}

function duration(seconds) {
  const s = Math.max(Math.ceil(seconds), 0), m = Math.floor(s / 60), h = Math.floor(m / 60), d = Math.floor(h / 24);
  if (d > 0) return d > 99 ? `${count(d)}d` : `${d}d ${h % 24}h`;
  if (h > 0) return `${h}h ${m % 60}m`;
  return m > 0 ? `${m}m ${s % 60}s` : `${s}s`;
}

// Text that has not changed is left alone, which saves layout and keeps a selection.
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function setBar(bar, part, whole) {
  bar.style.transform = `scaleX(${whole > 0 ? Math.min(part / whole, 1).toFixed(3) : 0})`;
}

function setNote(element, text) {
  element.hidden = !text;
  setText(element, text);
}

// The overview.

function showOverview() {
  const { limits, totals, queue } = status, last = status.history.at(-1);
  const texts = {
    "about": `${status.version} · ${status.engine} · up ${duration(status.uptime_seconds)}`,
    "sent": last ? rate(last.sent) : "–",
    "sent-detail": `${size(totals.sent)} in all` + (totals.uploaded ? ` · ${size(totals.uploaded)} received` : ""),
    "read": last ? rate(last.disk_read) : "–",
    "read-detail": `${size(totals.disk_read)} in all`,
    "connections": count(status.connections),
    "connections-detail": `of ${count(status.max_connections)} allowed` + (status.streams ? ` · ${plural(status.streams, "stream")}` : "") +
      (status.uploads ? ` · ${plural(status.uploads, "upload")}` : ""),
    "queue": `${count(queue.waiting)} waiting`,
    "queue-detail": limits.slots ? `${count(queue.running)} of ${plural(limits.slots, "slot")} running` : `${count(queue.running)} running, no slot limit`,
  };
  for (const [id, text] of Object.entries(texts)) setText($(id), text);
  setNote($("cap"), limits.rate ? `--rate ${rate(limits.rate)}` : "");
}

function draw(tag, attributes, text = "") {
  const element = document.createElementNS($("chart").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  setText(element, text);
  $("chart").append(element);
}

// gridStep returns a round interval for the grid, so that at most four steps reach peak.
function gridStep(peak) {
  for (let unit = 1024; ; unit *= 1024) {
    const step = [1, 2, 5, 10, 20, 25, 50, 100, 200, 256, 512].find(n => 4 * n * unit >= peak);
    if (step) return step * unit;
  }
}

function showChart() {
  if (!status) return;
  const { width, height } = $("chart").getBoundingClientRect();
  const left = 70, right = width - 2, top = 20, bottom = height - 22;
  const span = Number($("span").value), end = Date.parse(status.history.at(-1)?.time);
  const samples = status.history.map(s => ({ ...s, age: (end - Date.parse(s.time)) / 1000 })).filter(s => s.age >= 0 && s.age <= span);
  const peak = Math.max(2048, status.limits.rate, ...samples.map(s => Math.max(s.sent, s.disk_read)));
  const step = gridStep(peak), ceiling = Math.ceil(peak / step) * step;
  const x = age => right - (right - left) * age / span, y = value => bottom - (bottom - top) * value / ceiling;

  $("chart").replaceChildren();
  for (let value = 0; value <= ceiling; value += step) {
    draw("path", { class: "grid", d: `M${left},${Math.round(y(value)) + .5}H${right}` });
    draw("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, value ? rate(value) : "0");
  }
  for (let age = 0; age <= span; age += span / (span > 60 ? 5 : 4)) {
    const label = age === 0 ? "now" : span > 60 ? `−${age / 60}m` : `−${age}s`;
    draw("path", { class: "grid", d: `M${x(age)},${bottom}v5` });
    draw("text", { x: x(age), y: height - 4, "text-anchor": age ? "middle" : "end" }, label);
  }
  if (status.limits.rate) draw("path", { class: "cap", d: `M${left},${y(status.limits.rate)}H${right}` });
  if (samples.length === 0) return;

  const line = field => "M" + samples.map(s => `${x(s.age).toFixed(1)},${y(s[field]).toFixed(1)}`).join("L");
  draw("path", { class: "area", d: `${line("sent")}V${bottom}H${x(samples[0].age)}Z` });
  draw("path", { class: "sent", d: line("sent") });
  draw("path", { class: "read", d: line("disk_read") });
  if (pointerX === null) return;

  const near = samples.reduce((a, b) => Math.abs(x(a.age) - pointerX) < Math.abs(x(b.age) - pointerX) ? a : b);
  draw("path", { class: "cursor", d: `M${x(near.age)},${top}V${bottom}` });
  draw("text", { class: "readout", x: right, y: 13, "text-anchor": "end" },
    `${new Date(near.time).toLocaleTimeString()} · sent ${rate(near.sent)} · read ${rate(near.disk_read)}`);
}

// Transfers.

// The server filters and orders the transfers, since it lists only the first 1,000 that match.

const rows = new Map(); // By ID.

function newRow() {
  const element = $("transfer").content.firstElementChild.cloneNode(true);
  const [held, name, address, progress, speed, left, id] = element.cells;
  return {
    element, verdict: held.firstChild, path: name.firstElementChild, content: name.lastElementChild, address,
    done: progress.firstChild, bar: progress.querySelector("i"), speed, left, id,
  };
}

// contentText is empty for a whole file over HTTP/1.
function contentText({ archive, range, protocol }) {
  const parts = archive ? ["archive"] : [];
  if (range?.parts > 1) parts.push(`${count(range.parts)} ranges of ${size(range.of)}`);
  else if (range) parts.push(`range from ${size(range.first)} of ${size(range.of)}`);
  if (protocol === "HTTP/2") parts.push(protocol);
  return parts.join(", ");
}

function fillRow(row, t) {
  if (row.element.dataset.held !== t.held_by) row.element.dataset.held = t.held_by;
  setText(row.verdict, verdictName(t.held_by));
  setText(row.path, t.path);
  setNote(row.content, contentText(t));
  setText(row.address, t.address);
  setText(row.done, `${Math.floor(100 * t.received / (t.size || 1))}% · ${size(t.received)} of ${size(t.size)}`);
  setBar(row.bar, t.received, t.size);
  setText(row.speed, t.rate > 0 || t.stalled ? rate(t.rate) : "–");
  // A queued transfer sends only a few bytes to keep its client waiting, so its rate predicts nothing.
  const queued = t.held_by === "queue", known = !queued && t.rate > 0;
  setText(row.left, known ? duration((t.size - t.received) / t.rate) : queued ? "waiting" : t.stalled ? "stalled" : "–");
  row.left.classList.toggle("known", known);
  row.left.classList.toggle("stalled", t.stalled);
  setText(row.id, t.id);
}

function updateRows() {
  const current = new Set(status.transfers.map(t => t.id));
  for (const id of rows.keys()) if (!current.has(id)) rows.delete(id);
  for (const t of status.transfers) {
    if (!rows.has(t.id)) rows.set(t.id, newRow());
    fillRow(rows.get(t.id), t);
  }
}

// arrange moves only the elements that are out of place.
function arrange(parent, elements) {
  const wanted = new Set(elements);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const element of elements) {
    if (element === next) next = next.nextElementSibling;
    else parent.insertBefore(element, next);
  }
}

function showVerdicts() {
  for (const [held, button] of verdictButtons) {
    const n = status.held_by[held];
    setText(button.querySelector("b"), count(n));
    setBar(button.querySelector("i"), n, status.transfer_count);
    button.classList.toggle("none", n === 0);
  }
  const { waiting, stalled } = status.queue;
  setNote($("stalled"), waiting > 0 && stalled > 0 ? `Stalled transfers hold ${plural(stalled, "slot")}; ringserve ctl kick frees one.` : "");
}

// showTransfers renders the list, given the filter that the status was requested with.
function showTransfers({ held_by, search, order }) {
  const total = status.transfer_count, matching = status.match_count, listed = status.transfers.length;
  updateRows();
  arrange($("transfers").tBodies[0], status.transfers.map(t => rows.get(t.id).element));

  $("transfers").parentElement.hidden = listed === 0;
  $("show-all").hidden = !held_by && !search;
  setText($("transfer-count"), matching < total ? `${count(matching)} of ${count(total)}` : count(total));
  setNote($("transfers-cut"), listed < matching ?
    `Only the ${count(listed)} ${order} of ${count(matching)} transfers are listed. The counts, the filters and the search cover them all.` : "");
  setNote($("transfers-empty"), listed > 0 ? "" :
    total === 0 ? "No transfers under way. Downloads of files over 16 KiB appear here." :
    search ? "No transfer matches." : `No transfer is held back by the ${verdictName(held_by)}.`);
}

// The smaller tables.

function fillTable(id, lines) {
  const body = $(id).tBodies[0];
  while (body.rows.length > lines.length) body.deleteRow(-1);
  lines.forEach((line, i) => {
    const row = body.rows[i] ?? body.insertRow();
    line.forEach((text, j) => setText(row.cells[j] ?? row.insertCell(), text));
  });
  $(id).hidden = lines.length === 0;
  $(id + "-empty")?.toggleAttribute("hidden", lines.length > 0);
}

function showPanels() {
  const { clients, devices, bans, processes, pool, totals } = status;
  const outOf = (list, total) => list.length < total ? `the first ${count(list.length)} of ${count(total)}` : total ? count(total) : "";
  const states = { replaced: "replaced, draining", unresponsive: "not responding", serving: status.state === "draining" ? "draining" : "serving" };
  fillTable("clients", clients.map(c => [c.client, count(c.transfers), rate(c.rate)]));
  fillTable("devices", devices.map(d => [d.device, count(d.reading), count(d.depth), count(d.waiting)]));
  fillTable("bans", bans.map(b => [b.network, b.reason, duration((Date.parse(b.until) - Date.parse(status.time)) / 1000)]));
  fillTable("processes", processes.map(p => [
    String(p.pid), states[p.state] ?? p.state,
    ...p.state === "unresponsive" ? ["–", "–", "–"] : [p.version, count(p.connections), count(p.transfers)],
  ]));
  const certificates = status.certificates ?? []; // The first release has none.
  fillTable("certificates", certificates.map(c => [
    c.domain, c.expires ? c.days_left.toFixed(1) : "none yet", duration(Math.max(0, Date.parse(c.next_order) - Date.parse(status.time)) / 1000),
  ]));
  $("certificates-card").hidden = certificates.length === 0;
  setText($("client-count"), outOf(clients, status.client_count) + (clients.length && status.limits.client_rate ? ` · limited to ${rate(status.limits.client_rate)} each` : ""));
  setText($("ban-count"), outOf(bans, status.ban_count));
  setText($("pool"), `pool: ${size(pool.used)} of ${size(pool.size)} in use`);
  setBar($("pool-bar"), pool.used, pool.size);
  setText($("changes"), [plural(totals.reloads, "reload"), plural(totals.upgrades, "upgrade"), plural(totals.crashes, "crash", "crashes")].join(" · "));
}

// Polling.

function setState(state, label) {
  document.body.dataset.state = state;
  setText($("state"), label);
  $("outage").hidden = state !== "down";
  document.title = `${state === "live" ? "" : label + " · "}ringserve at ${location.host}`;
}

// showState renders the state of a server that has answered.
function showState() {
  const stuck = status.processes.filter(p => p.state === "unresponsive");
  const notices = stuck.map(p => `${p.replaced ? "An old" : "The serving"} process, ${p.pid}, is not responding, so its transfers are not shown.`);
  notices.push(...(status.certificates ?? []).filter(c => c.problem).map(c => `The certificate for ${c.domain}: ${c.problem}`));
  if (status.state === "draining") {
    setState("draining", "Draining");
    notices.unshift("The server is stopping. Downloads under way may finish, and new connections are refused.");
  } else if (status.state === "serving") {
    setState("live", "Live");
  } else if (status.state === "unhealthy") {
    setState("partial", "Unhealthy");
    notices.unshift(...status.problems);
  } else {
    setState("partial", "Not serving");
    notices.push("New requests are not being answered. See the error log.");
  }
  setNote($("notice"), notices.join("\n"));
}

function showOutage(reason) {
  setState("down", "Not answering");
  const age = answeredAt ? ` The figures below are from ${answeredAt.toLocaleString()}.` : "";
  const stopping = status?.state === "draining" ? " It was stopping." : "";
  setText($("outage-detail"), `${reason}${stopping}${age} Still trying.`);
  setNote($("notice"), "");
}

// fetchStatus returns the status. If the server does not answer, it shows the reason and returns null.
async function fetchStatus(filter) {
  const late = setTimeout(showOutage, lateAfter, "A request is overdue.");
  try {
    const response = await fetch("status.json?" + new URLSearchParams(filter), { signal: AbortSignal.timeout(giveUpAfter) });
    if (response.ok) return await response.json();
    showOutage(`The last request got status ${response.status}.`);
  } catch {
    showOutage("The last request failed.");
  } finally {
    clearTimeout(late);
  }
  return null;
}

async function poll() {
  for (;;) {
    while (document.hidden) {
      setState("paused", "Paused");
      await new Promise(resolve => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
    const due = new Promise(resolve => {
      pollNow = resolve;
      setTimeout(resolve, pollEvery);
    });
    const filter = { held_by: chosenVerdict ?? "", search: $("search").value.trim(), order: $("order").value };
    const answer = await fetchStatus(filter);
    if (answer) {
      status = answer;
      answeredAt = new Date();
      showChart(); // This comes first, since it measures the page.
      showOverview();
      showVerdicts();
      showTransfers(filter);
      showPanels();
      showState();
    }
    await due;
  }
}

function choose(chosen) {
  chosenVerdict = chosen;
  for (const [held, button] of verdictButtons) button.setAttribute("aria-pressed", held === chosen);
  pollNow();
}

function point(x) {
  pointerX = x;
  showChart();
}

for (const [held, button] of verdictButtons) button.onclick = () => choose(held === chosenVerdict ? null : held);
$("show-all").onclick = () => {
  $("search").value = "";
  choose(null);
};
$("search").oninput = $("order").onchange = () => pollNow();
$("span").onchange = window.onresize = showChart;
$("chart").onpointermove = event => point(event.clientX - $("chart").getBoundingClientRect().left);
$("chart").onpointerleave = () => point(null);
poll();
