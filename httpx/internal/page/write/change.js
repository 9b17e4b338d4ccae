
// A slash or a leading dot would change which URL is meant, so the server could not refuse it.
function checkName(name) {
	if (name.includes("/")) {
		throw new Error("A name cannot have a slash.");
	}
	if (name.startsWith(".") || !name.trim()) {
		throw new Error("A name cannot be blank or start with a dot.");
	}
}

// A search result's link has the folders on the way to it.
function describeRow(row) {
	const href = hrefOf(row), [, parent, encoded, slash] = href.match(/^(.*\/)?([^/]+)(\/?)$/);
	let name;
	try {
		name = decodeURIComponent(encoded);
	} catch {
		name = row.cells[0].textContent.replace(/\/$/, "").split("/").at(-1); // The name is not UTF-8.
	}
	return {href, parent: parent ?? "", name, isFolder: slash !== ""};
}

// The name is found by its text, since the server escapes other characters than the browser does.
async function showChange(outcome, parent, name) {
	announce(outcome);
	await refresh();
	const isChanged = entry => entry.parent === parent && entry.name === name;
	listedRows().find(row => hrefOf(row) && isChanged(describeRow(row)))?.cells[0].firstChild.focus();
}

async function makeFolder(suggestion) {
	let made;
	const act = name => {
		checkName(name);
		made = name;
		return send("MKCOL", urlOf([name]));
	};
	if (await ask({question: "New folder", name: suggestion, accept: "Make folder", act})) {
		byID("new-home")?.remove();
		await showChange(`Made the folder ${quoted(made)}.`, "", made);
	}
}

async function renameEntry({href, parent, name, isFolder}) {
	let wanted, moved;
	const moveTo = overwrite => send("MOVE", "./" + href, {headers: {Destination: controls.dataset.folder + parent + encodeURIComponent(wanted), Overwrite: overwrite}});
	const act = async typed => {
		checkName(typed);
		wanted = typed;
		moved = wanted !== name && await orNull(moveTo("F"), 412);
	};
	if (!await ask({question: `Rename ${isFolder ? "the folder " : ""}${quoted(name)}`, name, accept: "Rename", act}) || wanted === name) {
		return;
	}
	const explanation = "That name is taken. The file or the whole folder that has it will be deleted.";
	if (moved || await ask({question: `Replace ${quoted(wanted)}?`, explanation, accept: "Replace", dangerous: true, act: () => moveTo("T")})) {
		await showChange(`Renamed ${quoted(name)} to ${quoted(wanted)}.`, parent, wanted);
	}
}

async function deleteEntry({href, name, isFolder}) {
	const question = isFolder ? `Delete the folder ${quoted(name)} and all in it?` : `Delete ${quoted(name)}?`;
	if (await ask({question, explanation: "This cannot be undone.", accept: "Delete", dangerous: true, act: () => orNull(send("DELETE", "./" + href), 404)})) {
		announce(`Deleted ${quoted(name)}.`);
		await refresh();
	}
}

const rowActions = [{label: "Rename", key: "F2", run: renameEntry}, {label: "Delete", key: "Delete", run: deleteEntry}];
const isChangeable = row => row?.hasAttribute("data-changeable");

function addActions(row) {
	if (!isChangeable(row) || row.querySelector(".actions")) {
		return;
	}
	const cell = Object.assign(row.insertCell(), {className: "actions"});
	for (const {label, key, run} of rowActions) {
		const button = element("button", {title: label, ariaLabel: `${label} ${row.cells[0].textContent}`, ariaKeyShortcuts: key});
		button.className = button.dataset.action = label.toLowerCase();
		button.onclick = () => inTurn(() => run(describeRow(row)));
		cell.append(button);
	}
}

// A large folder gets its buttons only as its rows come on the screen, or get the focus.
const nearScreen = new IntersectionObserver(changes => {
	changes.filter(change => change.isIntersecting).forEach(change => [...change.target.rows].forEach(addActions));
}, {rootMargin: "100%"});

function watchRows() {
	nearScreen.disconnect();
	[...table.tBodies].forEach(body => nearScreen.observe(body));
	if (table.querySelector("[data-changeable]") && !table.classList.contains("changeable")) {
		table.classList.add("changeable");
		byID("keys").append(" ", element("kbd", {textContent: "F2"}), " rename ", element("kbd", {textContent: "Del"}), " delete");
	}
}

table.addEventListener("focusin", event => addActions(event.target.closest("tr")));
table.addEventListener("keydown", event => {
	const row = event.target.closest("tr"), action = rowActions.find(({key}) => key === event.key);
	if (action && isChangeable(row) && !event.repeat) {
		event.preventDefault();
		inTurn(() => action.run(describeRow(row)));
	}
});
addEventListener("rowschange", watchRows);
watchRows();
byID("new-folder")?.addEventListener("click", () => inTurn(() => makeFolder("")));
byID("new-home")?.addEventListener("click", () => inTurn(() => makeFolder(controls.dataset.user)));
controls.hidden = false;
