
// A digest that the server did not know yet is asked for when its row is on the screen. The
// requests go one at a time, since the server may limit a client's connections.
const digestTries = new Map(), maxDigestTries = 30;
let askingDigest = false;

function addCopyButton(cell) {
	const button = document.createElement("button"), code = cell.querySelector("code");
	button.textContent = "Copy";
	button.ariaLabel = `Copy the SHA-256 of ${cell.parentNode.cells[0].textContent}`;
	button.onclick = () => {
		// navigator.clipboard does not exist over plain HTTP.
		getSelection().selectAllChildren(code);
		if (document.execCommand("copy")) {
			getSelection().removeAllRanges();
			button.textContent = "Copied";
			setTimeout(() => button.textContent = "Copy", 2000);
		}
	};
	cell.append(button);
}

async function askDigest(row) {
	const cell = row.cells[3], url = new URL(row.querySelector("a").href), tries = (digestTries.get(row) ?? 0) + 1;
	digestTries.set(row, tries);
	url.search += url.search ? "&sha256" : "sha256";
	const response = await fetch(url).catch(() => null);
	const digest = response?.ok && (await response.text().catch(() => "")).match(/^\\?([0-9a-f]{64}) /)?.[1];
	if (digest) {
		cell.className = "";
		cell.replaceChildren(Object.assign(document.createElement("code"), {textContent: digest}));
	} else if ([429, 503].includes(response?.status) && tries < maxDigestTries) {
		await new Promise(resolve => setTimeout(resolve, 1000 * (+response.headers.get("Retry-After") || 1)));
	} else {
		cell.className = "";
		cell.textContent = "not available";
	}
}

// Small files go first, and one that the server has not finished goes behind the others.
async function updateDigests() {
	const rows = visibleRows(), tries = row => digestTries.get(row) ?? 0;
	rows.filter(row => row.cells[3].querySelector("code:last-child")).forEach(row => addCopyButton(row.cells[3]));
	const [next] = rows.filter(row => row.cells[3].className === "pending").sort((a, b) => tries(a) - tries(b) || sizeOf(a) - sizeOf(b));
	if (next && !askingDigest && !document.hidden) {
		askingDigest = true;
		await askDigest(next);
		askingDigest = false;
		updateDigests();
	}
}

if (table.classList.contains("digests")) {
	for (const type of ["scroll", "resize", "visibilitychange", "rowschange"]) {
		addEventListener(type, updateDigests);
	}
	updateDigests();
}
