"use strict";
const table = document.querySelector("table"), filter = document.getElementById("filter"), summary = document.getElementById("summary");
const headings = [...table.tHead.rows[0].cells].slice(0, 3);
const sizeOf = row => parseInt(row.cells[1].title) || 0;
let order = {column: 0, sign: 1}, all, shown, total = summary.textContent;

// Letters such as Ł and Æ have no accent to remove, so the browser's collation finds their plain form.
const collator = new Intl.Collator("en", {sensitivity: "base"}), plainForms = new Map();
function plainForm(letter) {
	if (!plainForms.has(letter)) {
		plainForms.set(letter, [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ", "AE", "OE", "SS"].find(plain => collator.compare(plain, letter) === 0) ?? letter);
	}
	return plainForms.get(letter);
}
const fold = text => text.normalize("NFKD").replace(/\p{M}/gu, "").toUpperCase().replace(/(?![A-Z])\p{Script=Latin}/gu, plainForm);

// A large folder is read only when it is first sorted or filtered. The server's order is the one by name.
function entries() {
	return all ??= [...table.querySelectorAll("tbody tr")].map((row, index) => {
		const [name, , time] = row.cells;
		return {row, name: fold(name.textContent), folder: row.classList.contains("folder"), keys: [index, sizeOf(row), +time.dataset.time || 0]};
	});
}

function show() {
	const words = fold(filter.value).split(/\s+/), {column, sign} = order, focused = document.activeElement;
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
	if (focused.closest("tbody")) {
		focused.focus(); // Moving its row took the focus away.
	}
	dispatchEvent(new Event("rowschange"));
}

// Sizes and times begin with the largest and the newest.
function sortBy(column) {
	order = {column, sign: column === order.column ? -order.sign : column === 0 ? 1 : -1};
	history.replaceState(order, "");
	show();
}

// The rows of a tbody that is off the screen are not measured, since that would lay them out.
function visibleRows() {
	const top = Math.max(table.tHead.getBoundingClientRect().bottom, 0);
	const onScreen = element => {
		const box = element.getBoundingClientRect();
		return box.bottom > top + 1 && box.top < innerHeight;
	};
	return [...table.tBodies].filter(onScreen).flatMap(body => [...body.rows].filter(onScreen));
}

// If the focus is not on a row that is on the screen, moving starts from what is on the screen.
function move(step) {
	const visible = visibleRows(), current = document.activeElement.closest("tbody tr");
	let next = step > 0 ? visible[0] : visible.at(-1);
	if (visible.includes(current)) {
		const rows = (shown ?? entries()).map(entry => entry.row), index = rows.indexOf(current) + step;
		next = index < 0 ? null : rows[index] ?? current;
	} else if (step < 0 && (scrollY === 0 || document.activeElement === filter)) {
		next = null;
	}
	const target = next?.cells[0].firstChild ?? filter;
	target.focus({preventScroll: true});
	target.scrollIntoView({block: "nearest"});
}

function clear() {
	filter.blur();
	if (filter.value) {
		filter.value = "";
		show();
	}
}

// Subfolders are searched with Shift, if nothing here matches, or if the words of a search have been changed.
function openFirstMatch(event) {
	if (!fold(filter.value).trim()) {
		return;
	}
	const first = table.querySelector("tbody tr"), isNewSearch = filter.defaultValue && filter.value !== filter.defaultValue;
	if (event.shiftKey || !first || isNewSearch) {
		filter.form?.requestSubmit();
	} else {
		first.querySelector("a")?.click();
	}
}

const anywhere = {ArrowDown: () => move(1), ArrowUp: () => move(-1), Escape: clear};
const typing = {...anywhere, Enter: openFirstMatch};
const browsing = {
	...anywhere, j: anywhere.ArrowDown, k: anywhere.ArrowUp, "/": () => filter.focus(),
	ArrowLeft: () => document.querySelector("header h1 > a:nth-last-child(2)")?.click(),
	n: () => sortBy(0), s: () => sortBy(1), m: () => sortBy(2),
};
addEventListener("keydown", event => {
	const act = (event.target === filter ? typing : browsing)[event.key];
	if (act && !event.ctrlKey && !event.altKey && !event.metaKey && !event.isComposing) {
		event.preventDefault();
		act(event);
	}
});

headings.forEach((heading, column) => {
	const button = document.createElement("button");
	button.append(...heading.childNodes);
	heading.append(button);
	heading.onclick = () => sortBy(column);
});

// A browser does not show a download's header, so the page asks for it too.
document.getElementById("archive")?.addEventListener("submit", async event => {
	const query = new URLSearchParams([...new FormData(event.target), [event.submitter.name, ""]]);
	const response = await fetch(`?${query}`, {method: "HEAD"}).catch(() => null);
	const omitted = +response?.headers.get("Unreadable-Entries"), notice = document.getElementById("omitted");
	notice.textContent = `The archive is incomplete: it leaves out ${omitted} ${omitted === 1 ? "file or folder" : "files or folders"} that the server may not read.`;
	notice.hidden = !omitted;
});

filter.oninput = show;
filter.hidden = document.getElementById("keys").hidden = false;
if (history.state) {
	order = history.state;
	show();
}
