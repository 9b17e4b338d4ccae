
// While files arrive, the list is read again at most this often, in milliseconds.
const refreshInterval = 3000;
let refreshTimer, lastRefresh = Promise.resolve();

const hrefOf = row => row.cells[0].firstChild.getAttribute("href")?.split("?")[0];
const listedRows = () => [...table.querySelectorAll("tbody tr")];

// A place names the focused control in a way that outlasts its row.
function focusPlace() {
	const focused = document.activeElement, row = focused.closest("tbody tr");
	return row ? {href: hrefOf(row), index: listedRows().indexOf(row), action: focused.dataset.action} : {focused};
}

// If the row has gone, the focus goes to the one that has taken its position.
function restoreFocus({focused, href, index = Infinity, action}, options) {
	if (focused) {
		focused.focus(options);
		return;
	}
	const rows = listedRows(), same = rows.find(row => hrefOf(row) === href), row = same ?? rows[index] ?? rows.at(-1);
	if (row) {
		addActions(row);
	}
	(same?.querySelector(`[data-action="${action}"]`) ?? row?.cells[0].firstChild ?? filter).focus(options);
}

// refresh replaces the rows, and keeps the order, the filter and the focus. The server renders them, as at first.
function refresh() {
	clearTimeout(refreshTimer);
	refreshTimer = null;
	return lastRefresh = lastRefresh.then(async () => {
		const response = await fetch(location.href, {headers: {Accept: "text/html"}, cache: "no-store", signal: AbortSignal.timeout(sendTimeout)});
		if (!response.ok) {
			throw new Error(`status ${response.status}`);
		}
		replaceRows(new DOMParser().parseFromString(await response.text(), "text/html"));
	}).catch(() => byID("outcome").append(" The list could not be refreshed."));
}

function refreshSoon() {
	refreshTimer ??= setTimeout(refresh, refreshInterval);
}

function replaceRows(page) {
	const place = focusPlace(), readme = page.getElementById("readme");
	total = page.getElementById("summary").textContent;
	table.replaceChildren(table.tHead, ...page.querySelector("table").tBodies);
	byID("readme")?.remove();
	if (readme) {
		summary.parentNode.after(readme);
	}
	all = undefined;
	show();
	if (!place.focused) {
		restoreFocus(place, {preventScroll: true});
	}
}
