
// Cancelling all also ends the reading of dropped folders.
const batchesBeingRead = new Set();

// Asking for one dropped file at a time is as slow as uploading small ones, and the totals would come late.
const filesReadAtOnce = 64;

// The server refuses a name that starts with a dot, so it is left out here, with all beneath it.
function isLeftOut(path) {
	const dot = path.findIndex(name => name.startsWith("."));
	if (dot >= 0) {
		dotNames.add(path.slice(0, dot + 1).join("/"));
	}
	return dot >= 0;
}

// The function add gets a new batch, and may take its time to fill it.
async function addBatch(add) {
	const batch = newBatch();
	if (![...jobs.values()].some(isActive)) {
		clearFinished();
	}
	batchesBeingRead.add(batch);
	const adding = add(batch);
	draw();
	panel.scrollIntoView({block: "nearest"});
	await adding;
	batchesBeingRead.delete(batch);
}

function addChosen(input) {
	const files = [...input.files];
	input.value = ""; // Otherwise choosing the same file again would be no change.
	if (files.length) {
		addBatch(batch => addFiles(batch, files));
	}
}

function addFiles(batch, files) {
	for (const file of files) {
		const path = (file.webkitRelativePath || file.name).split("/");
		if (!isLeftOut(path)) {
			addJob(batch, path, file);
		}
	}
}

// A reader gives a folder's entries in several parts, and then an empty one.
async function readFolder(folder) {
	const reader = folder.createReader(), children = [];
	for (let part; (part = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length;) {
		children.push(...part);
	}
	return children;
}

async function addEntry(batch, entry, parent) {
	const path = [...parent, entry.name];
	if (isLeftOut(path)) {
		return;
	}
	try {
		const file = entry.isFile ? await new Promise((resolve, reject) => entry.file(resolve, reject)) : null;
		const children = file ? [] : await readFolder(entry);
		if (batchesBeingRead.has(batch) && children.every(child => child.name.startsWith("."))) {
			addJob(batch, path, file);
		}
		await addEntries(batch, children, path);
	} catch {
		setState(jobFor({path, size: 0}), "failed", "The browser cannot read this.");
	}
}

async function addEntries(batch, children, parent) {
	const files = children.filter(child => child.isFile), folders = children.filter(child => !child.isFile);
	for (let i = 0; i < files.length && batchesBeingRead.has(batch); i += filesReadAtOnce) {
		await Promise.all(files.slice(i, i + filesReadAtOnce).map(file => addEntry(batch, file, parent)));
	}
	for (let i = 0; i < folders.length && batchesBeingRead.has(batch); i++) {
		await addEntry(batch, folders[i], parent);
	}
}

// The items can be read only during the event. One that is not from a disk, such as a mail's attachment, has no entry.
function addDropped(dataTransfer) {
	const items = [...dataTransfer.items].filter(item => item.kind === "file").map(item => item.webkitGetAsEntry() ?? item.getAsFile()).filter(Boolean);
	addBatch(batch => {
		addFiles(batch, items.filter(item => item instanceof File));
		return addEntries(batch, items.filter(item => !(item instanceof File)), []);
	});
}

function acceptDrops() {
	let depth = 0; // Each element that the pointer crosses has its own dragenter and dragleave.
	const on = (type, act) => addEventListener(type, event => {
		if (event.dataTransfer.types.includes("Files")) {
			event.preventDefault();
			act(event);
			document.body.classList.toggle("dropping", depth > 0);
		}
	});
	on("dragenter", () => depth++);
	on("dragleave", () => depth = Math.max(depth - 1, 0));
	on("dragover", event => event.dataTransfer.dropEffect = "copy");
	on("drop", event => {
		depth = 0;
		addDropped(event.dataTransfer);
	});
}

byID("cancel-all").onclick = () => {
	batchesBeingRead.clear();
	[...jobs.values()].filter(job => isActive(job) || job.state === "paused").forEach(job => stopJob(job, "cancelled"));
};

if (byID("files")) {
	for (const input of [byID("files"), byID("folder")]) {
		byID(`choose-${input.id}`).onclick = () => input.click();
		input.onchange = () => addChosen(input);
	}
	acceptDrops();
	savedRecords().forEach(record => setState(jobFor(record), "unfinished"));
}
