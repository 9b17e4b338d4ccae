
// Browsers open six connections to a host, and the list and downloads need some too.
const maxRunning = 3;

// The wait between attempts doubles up to maxRetryDelay, so a job stops after about ten minutes without progress.
const firstRetryDelay = 500, maxRetryDelay = 10_000, maxFailures = 64;
const temporaryStatuses = [0, 408, 423, 502, 503, 504];

// A job uploads one file or makes one empty folder. Its state is in one of these lists.
// An "unfinished" job is from an earlier visit, and has no file until the user chooses that again.
const activeStates = ["waiting", "sending", "retrying", "asking"], stoppedStates = ["paused", "failed", "unfinished"], endStates = ["done", "skipped", "cancelled"];
const isActive = job => activeStates.includes(job.state), hasEnded = job => endStates.includes(job.state);
const canResume = job => job.state === "retrying" || stoppedStates.includes(job.state) && Boolean(job.file || job.isFolder);

const jobs = new Map(), waiting = new Set(), running = new Set();

// A batch is what one drop or one choice has added. replaces is set once the user has answered for all its files.
const newBatch = () => ({folders: new Map(), files: 0, replaces: undefined});

function setState(job, state, note = "") {
	Object.assign(job, {state, note});
	waiting[state === "waiting" ? "add" : "delete"](job);
	drawSoon();
}

// jobFor returns the job that is already there for the same file, unless that has ended.
function jobFor(fields) {
	const key = recordKey(fields);
	if (!jobs.has(key) || hasEnded(jobs.get(key))) {
		jobs.set(key, {key, sent: 0, stored: 0, failures: 0, ...fields});
	}
	return jobs.get(key);
}

// Without a file, the path is that of a folder.
function addJob(batch, path, file) {
	const job = jobFor({path, isFolder: !file, size: file?.size ?? 0, modified: file?.lastModified});
	if (!isActive(job)) {
		Object.assign(job, {batch, file});
		batch.files++;
		resume(job);
	}
}

function resume(job) {
	if (job.state === "retrying") {
		job.wake();
		return;
	}
	job.failures = 0;
	setState(job, "waiting");
	startJobs();
}

function stopJob(job, state) {
	setState(job, state);
	job.controller?.abort();
	if (hasEnded(job) && !running.has(job)) {
		discard(job);
	}
}

function startJobs() {
	for (const job of waiting) {
		if (running.size === maxRunning) {
			break;
		}
		if (!running.has(job)) {
			runJob(job);
		}
	}
}

async function runJob(job) {
	const {signal} = job.controller = new AbortController();
	running.add(job);
	setState(job, "sending");
	try {
		await transferWithRetries(job, signal);
		job.sent = job.size;
		setState(job, "done");
		refreshSoon();
	} catch (error) {
		if (error.status === 412) {
			await discard(job);
		}
		if (!signal.aborted) {
			handleFailure(job, error);
		} else if (hasEnded(job)) {
			await discard(job);
			refreshSoon(); // The last byte may have arrived, or a folder may have been made.
		}
	}
	running.delete(job);
	startJobs();
}

// 409 may mean that the server has received more than it has said. 429 without a time is a quota, which waiting does not lift.
function isTemporary({status, retryAfter}, job) {
	return temporaryStatuses.includes(status) || status === 429 && retryAfter > 0 || status === 409 && job.url && job.failures < 2;
}

// A job keeps its turn while it waits to try again, so that the others do not all fail too.
async function transferWithRetries(job, signal) {
	for (;;) {
		try {
			return await transfer(job, signal);
		} catch (error) {
			if (!isTemporary(error, job) || signal.aborted || ++job.failures === maxFailures) {
				throw error;
			}
			await job.file?.slice(0, 1).arrayBuffer().catch(() => {
				throw new Error("The file has changed or cannot be read. Choose it again.");
			});
			signal.throwIfAborted();
			setState(job, "retrying", error.message);
			await new Promise(wake => {
				job.wake = signal.onabort = wake;
				setTimeout(wake, Math.max(error.retryAfter, Math.min(firstRetryDelay * 2 ** (job.failures - 1), maxRetryDelay)));
			});
			signal.throwIfAborted();
		}
	}
}

function handleFailure(job, error) {
	if (error.status !== 412 || job.replaces) {
		setState(job, "failed", error.message);
	} else if (!("replace" in controls.dataset)) {
		setState(job, "failed", "That name exists already, and you may only add files.");
	} else {
		setState(job, "asking");
		inTurn(() => askToReplace(job));
	}
}

async function askToReplace(job) {
	const {batch} = job;
	let replaces = batch.replaces;
	if (job.state === "asking" && replaces === undefined) {
		replaces = await ask({
			question: `Replace ${quoted(job.path.join("/"))}?`, explanation: "A file with this name exists already.",
			accept: "Replace", decline: "Skip", dangerous: true, offersForAll: batch.files > 1,
		});
		batch.replaces = forAll.checked ? replaces : undefined;
	}
	if (job.state !== "asking") {
		return;
	}
	job.replaces = replaces;
	if (replaces) {
		resume(job);
	} else {
		stopJob(job, "skipped");
	}
}

addEventListener("online", () => running.forEach(job => job.wake?.()));
addEventListener("beforeunload", event => {
	if ([...jobs.values()].some(job => isActive(job) || job.state === "paused")) {
		event.preventDefault();
	}
});
