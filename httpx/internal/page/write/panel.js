
const panel = byID("uploads"), jobList = panel.querySelector("ul"), panelTitle = byID("upload-title");

// The panel is drawn on a timer and lists a bounded number of jobs, so that its cost does not grow with a drop.
const drawInterval = 200, maxListed = 200, maxListedQuiet = 20, speedWindow = 5000;
const jobItems = new Map(), dotNames = new Set();
let drawTimer, samples = [], lastPhase = "idle";

function formatSize(bytes) {
	let unit = 0;
	for (; bytes >= 1023.95; unit++) {
		bytes /= 1024;
	}
	return unit ? `${bytes.toFixed(1)} ${"KMGTPE"[unit - 1]}iB` : `${Math.round(bytes)} B`;
}

function formatDuration(seconds) {
	const minutes = Math.round(seconds / 60);
	return seconds < 60 ? `${Math.ceil(seconds)} s` : minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

// measureSpeed returns the bytes per second of the last few seconds.
function measureSpeed() {
	const now = performance.now();
	samples = [...samples.filter(sample => now - sample.time < speedWindow), {time: now, bytes: bytesSent}];
	return 1000 * (bytesSent - samples[0].bytes) / (now - samples[0].time) || 0;
}

function describeJob(job) {
	const part = `${formatSize(job.sent)} of ${formatSize(job.size)}`;
	return {
		waiting: "Waiting", sending: job.size > 0 && job.sent === job.size ? "Saving…" : part, retrying: `${job.note} Trying again…`,
		asking: "Exists already", paused: `Paused at ${part}`, failed: job.note, unfinished: "Unfinished. Choose or drop this file again to resume it.",
		done: job.isFolder ? "Made" : `Uploaded · ${formatSize(job.size)}`, skipped: "Skipped, since it exists already", cancelled: "Cancelled",
	}[job.state];
}

function newItem(job) {
	const item = element("li"), text = element("div");
	text.append(element("bdi", {textContent: printable(job.path.join("/")) + (job.isFolder ? "/" : "")}), element("p"), element("progress"));
	item.append(
		text,
		element("button", {className: "toggle", onclick: () => canResume(job) ? resume(job) : isActive(job) && stopJob(job, "paused")}),
		element("button", {className: "cancel", onclick: () => hasEnded(job) || stopJob(job, "cancelled")}));
	jobItems.set(job, item);
	return item;
}

function drawItem(job, item) {
	const [text, toggle, cancel] = item.children, [name, detail, bar] = text.children;
	const label = (button, word) => Object.assign(button, {hidden: !word, textContent: word, ariaLabel: `${word} ${name.textContent}`});
	item.className = job.state;
	detail.textContent = describeJob(job);
	Object.assign(bar, {hidden: hasEnded(job) || !job.url, value: job.sent / job.size || 0, ariaLabel: name.textContent});
	label(toggle, canResume(job) ? job.state === "failed" && !job.url ? "Retry" : "Resume" : job.state === "sending" && job.size > maxPut ? "Pause" : "");
	label(cancel, hasEnded(job) ? "" : "Cancel");
}

// Jobs that are running or need the user come first in the choice. Items that stay are not moved, so they keep the focus.
function drawList(every) {
	const isQuiet = job => job.state === "waiting" || hasEnded(job);
	const quiet = every.length <= maxListedQuiet ? every : every.filter(job => job.state === "waiting").slice(0, maxListedQuiet);
	const listed = new Set([...every.filter(job => running.has(job)), ...every.filter(job => !isQuiet(job)).slice(0, maxListed), ...quiet]);
	for (const [job, item] of jobItems) {
		if (!listed.has(job)) {
			item.remove();
			jobItems.delete(job);
		}
	}
	listed.forEach(job => jobItems.has(job) || jobList.append(newItem(job)));
	jobItems.forEach((item, job) => drawItem(job, item));
	const more = every.filter(job => !hasEnded(job) && !listed.has(job)).length;
	Object.assign(byID("unlisted"), {hidden: !more, textContent: `And ${more.toLocaleString("en")} more.`});
}

function describeOutcome(every) {
	const done = every.filter(job => job.state === "done"), folders = done.filter(job => job.isFolder).length;
	const others = ["failed", "paused", "unfinished", "skipped", "cancelled"].map(state => [every.filter(job => job.state === state).length, state]);
	return [
		done.length > folders && `${count(done.length - folders, "file")} uploaded`, folders && `${count(folders, "empty folder")} made`,
		...others.map(([n, state]) => n && `${n.toLocaleString("en")} ${state}`),
	].filter(Boolean).join(", ") || "Nothing was uploaded";
}

function drawProgress(every) {
	const counted = every.filter(job => isActive(job) || job.state === "done"), files = counted.filter(job => !job.isFolder);
	const sum = field => counted.reduce((bytes, job) => bytes + job[field], 0), size = sum("size"), sent = sum("sent"), speed = measureSpeed();
	const done = files.filter(job => job.state === "done").length;
	panelTitle.textContent = files.length ? `Uploading ${count(files.length, "file")}` : "Uploading";
	byID("upload-detail").textContent = [
		done && `${done.toLocaleString("en")} done`, `${formatSize(sent)} of ${formatSize(size)}`,
		speed && `${formatSize(speed)}/s`, speed && sent < size && !batchesBeingRead.size && `${formatDuration((size - sent) / speed)} left`,
	].filter(Boolean).join(" · ");
	byID("upload-progress").value = sent / size || 0;
}

function describeDotNames() {
	const examples = [...dotNames].slice(0, 5).map(quoted).join(", ");
	return dotNames.size ? `Left out ${count(dotNames.size, "name")} starting with a dot: ${examples}${dotNames.size > 5 ? " and others" : ""}.` : "";
}

// Only a change of phase is announced, so that a screen reader does not read out every figure.
function enterPhase(phase) {
	if (phase === lastPhase) {
		return;
	}
	lastPhase = phase;
	announce({busy: "Uploading…", interrupted: "An upload was interrupted. Trying again…", idle: `${panelTitle.textContent}.`}[phase]);
	if (phase === "idle" && refreshTimer) {
		refresh();
	}
}

function draw() {
	const every = [...jobs.values()], isBusy = batchesBeingRead.size > 0 || every.some(isActive), focused = document.activeElement;
	const hadFocus = panel.contains(focused);
	clearTimeout(drawTimer);
	drawTimer = null;
	drawList(every);
	if (isBusy) {
		drawProgress(every);
		drawSoon();
	} else {
		panelTitle.textContent = describeOutcome(every);
		samples = [];
	}
	enterPhase(!isBusy ? "idle" : every.some(job => job.state === "retrying") ? "interrupted" : "busy");
	Object.assign(byID("dot-names"), {hidden: !dotNames.size, textContent: describeDotNames()});
	byID("upload-detail").hidden = byID("upload-progress").hidden = byID("cancel-all").hidden = !isBusy;
	byID("close-uploads").hidden = isBusy || every.some(job => job.state === "paused");
	byID("resume-all").hidden = every.filter(canResume).length < 2;
	panel.hidden = !isBusy && !every.length && !dotNames.size;
	if (hadFocus && (!focused.isConnected || focused.closest("[hidden]"))) {
		(panel.hidden ? byID("choose-files") : panelTitle).focus({preventScroll: true});
	}
}

function drawSoon() {
	drawTimer ??= setTimeout(draw, drawInterval);
}

// A job that the server has a part of is kept, so that choosing its file again resumes it.
function clearFinished() {
	for (const job of jobs.values()) {
		if (hasEnded(job) || !job.url && job.state === "failed") {
			jobs.delete(job.key);
		}
	}
	dotNames.clear();
}

byID("close-uploads").onclick = () => {
	clearFinished();
	panel.hidden = true;
	byID("choose-files").focus();
};
byID("resume-all").onclick = () => [...jobs.values()].filter(canResume).forEach(resume);
