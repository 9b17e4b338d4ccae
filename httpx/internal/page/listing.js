"use strict";
const table = document.querySelector("table"), filter = document.getElementById("filter"), summary = document.getElementById("summary");
const headings = [...table.tHead.rows[0].cells].slice(0, 3), total = summary.textContent;
const fold = text => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
let order = {column: 0, sign: 1}, all, shown;

// A large folder is read only when it is first sorted or filtered. The server's order is the one by name.
function entries() {
	return all ??= [...table.querySelectorAll("tbody tr")].map((row, index) => {
		const [name, size, time] = row.cells;
		return {row, name: fold(name.textContent), folder: row.classList.contains("folder"), keys: [index, parseInt(size.title) || 0, +time.dataset.time || 0]};
	});
}

function show() {
	const words = fold(filter.value).split(/\s+/), {column, sign} = order;
	shown = entries().filter(entry => words.every(word => entry.name.includes(word)));
	shown.sort((a, b) => b.folder - a.folder || sign * (a.keys[column] - b.keys[column]) || a.keys[0] - b.keys[0]);
	table.replaceChildren(table.tHead);
	for (let i = 0; i < shown.length; i += 200) {
		const body = document.createElement("tbody");
		body.append(...shown.slice(i, i + 200).map(entry => entry.row));
		table.append(body);
	}
	headings.forEach((heading, i) => heading.ariaSort = i !== column ? null : sign > 0 ? "ascending" : "descending");
	summary.textContent = filter.value.trim() ? `${shown.length} of ${all.length} shown` : total;
}

// Sizes and times begin with the largest and the newest.
function sortBy(column) {
	order = {column, sign: column === order.column ? -order.sign : column === 0 ? 1 : -1};
	history.replaceState(order, "");
	show();
}

function move(step) {
	const rows = (shown ?? entries()).map(entry => entry.row);
	const next = rows.indexOf(document.activeElement.closest("tbody tr")) + step;
	(next < 0 ? filter : rows[next]?.querySelector("a"))?.focus();
}

function clear() {
	filter.value = "";
	filter.blur();
	show();
}

const anywhere = {ArrowDown: () => move(1), ArrowUp: () => move(-1), Escape: clear};
const typing = {...anywhere, Enter: () => table.querySelector("tbody a")?.click()};
const browsing = {
	...anywhere, j: anywhere.ArrowDown, k: anywhere.ArrowUp, "/": () => filter.focus(),
	ArrowLeft: () => document.querySelector("h1 a:last-of-type")?.click(),
	n: () => sortBy(0), s: () => sortBy(1), m: () => sortBy(2),
};
addEventListener("keydown", event => {
	const act = (event.target === filter ? typing : browsing)[event.key];
	if (act && !event.ctrlKey && !event.altKey && !event.metaKey && !event.isComposing) {
		event.preventDefault();
		act();
	}
});

headings.forEach((heading, column) => {
	const button = document.createElement("button");
	button.append(...heading.childNodes);
	heading.append(button);
	heading.onclick = () => sortBy(column);
});
filter.oninput = show;
filter.hidden = document.getElementById("keys").hidden = false;
if (history.state) {
	order = history.state;
	show();
}
