
// A file up to maxPut goes in one PUT. A larger one goes by tus, in pieces that common proxies accept.
const maxPut = 1 << 20, pieceSize = 64 << 20;
const tusFields = {"Tus-Resumable": "1.0.0"};

// bytesSent counts all that this page has sent, for the speed.
let bytesSent = 0;

// The browser's storage has a record of each unfinished tus upload, so that choosing the same file again resumes it.
const recordPrefix = "ringserve-resume-1 ";
const recordKey = ({path, size, modified}) => recordPrefix + JSON.stringify([controls.dataset.user, controls.dataset.folder, path, size, modified]);

// The storage may be full or forbidden, and then an upload resumes only while the page is open.
function withStorage(use) {
	try {
		return use(localStorage);
	} catch {
		return undefined;
	}
}

function saveRecord(job, response) {
	job.expires = Date.parse(response.getResponseHeader("Upload-Expires")) || job.expires;
	const {path, size, modified, url, sent, expires} = job;
	withStorage(storage => storage.setItem(job.key, JSON.stringify({path, size, modified, url, sent, expires})));
}

function forgetRecord(job) {
	job.url = null;
	withStorage(storage => storage.removeItem(job.key));
}

// savedRecords returns those of this user and this folder, and removes all that have expired.
function savedRecords() {
	const keys = withStorage(Object.keys)?.filter(key => key.startsWith(recordPrefix)) ?? [];
	return keys.flatMap(key => withStorage(storage => {
		const record = JSON.parse(storage.getItem(key));
		if (record.expires < Date.now()) {
			storage.removeItem(key);
		} else if (recordKey(record) === key) {
			return record;
		}
	}) ?? []);
}

// discard removes what the server has of a job. If that fails, the server removes it when it expires.
async function discard(job) {
	const {url} = job;
	job.sent = 0;
	if (url) {
		forgetRecord(job);
		await send("DELETE", url, {headers: tusFields}).catch(() => {});
	}
}

// The jobs of a batch share the request that makes a folder, so none of them may abort it. 405 means that it exists.
function ensureFolder(batch, path) {
	const url = urlOf(path);
	if (path.length > 0 && !batch.folders.has(url)) {
		const made = ensureFolder(batch, path.slice(0, -1)).then(() => orNull(send("MKCOL", url), 405));
		batch.folders.set(url, made);
		made.catch(() => batch.folders.delete(url));
	}
	return batch.folders.get(url) ?? Promise.resolve();
}

// transfer makes one attempt at a job. A name that is taken gives 412, unless the job may replace it.
async function transfer(job, signal) {
	await ensureFolder(job.batch, job.isFolder ? job.path : job.path.slice(0, -1));
	if (job.isFolder) {
		return;
	}
	const condition = job.replaces || job.batch.replaces ? {} : {"If-None-Match": "*"};
	// A browser may report a refusal that comes before the body as a lost connection. With tus it comes without a body.
	if (job.size === 0 || job.size <= maxPut && job.failures === 0 && !job.url) {
		await send("PUT", urlOf(job.path), {headers: condition, body: job.file, signal, onProgress: progressFrom(job, 0)});
		return;
	}
	let offset = await findOffset(job, signal) ?? await createUpload(job, condition, signal);
	do {
		const headers = {...tusFields, "Upload-Offset": offset, "Content-Type": "application/offset+octet-stream"};
		const response = await send("PATCH", job.url, {headers, body: job.file.slice(offset, offset + pieceSize), signal, onProgress: progressFrom(job, offset)});
		offset = noteOffset(job, response);
	} while (offset < job.size);
	forgetRecord(job);
}

function progressFrom(job, offset) {
	job.sent = offset;
	return loaded => {
		bytesSent += offset + loaded - job.sent;
		job.sent = offset + loaded;
		if (job.state === "retrying") {
			setState(job, "sending");
		}
	};
}

// An upload that has advanced gets all its attempts again.
function noteOffset(job, response) {
	const offset = parseInt(response.getResponseHeader("Upload-Offset"));
	if (!(offset >= 0 && offset <= job.size)) {
		throw new Error("The server's answer has no valid Upload-Offset.");
	}
	if (offset > job.stored) {
		job.failures = 0;
	}
	job.sent = job.stored = offset;
	saveRecord(job, response);
	return offset;
}

// findOffset gives null if the server has nothing of the job.
async function findOffset(job, signal) {
	const response = job.url && await orNull(send("HEAD", job.url, {headers: tusFields, signal}), 404, 410);
	return response ? noteOffset(job, response) : null;
}

// The request is not aborted, since a cancelled job needs the URL to remove the upload.
async function createUpload(job, condition, signal) {
	signal.throwIfAborted();
	forgetRecord(job);
	const folder = new URL(urlOf([...job.path.slice(0, -1), ""]), location.href);
	const filename = btoa(String.fromCharCode(...new TextEncoder().encode(job.path.at(-1))));
	const response = await send("POST", folder, {headers: {...tusFields, ...condition, "Upload-Length": job.size, "Upload-Metadata": `filename ${filename}`}});
	// Behind a proxy, the server may not know the scheme and the host that the browser uses.
	const {pathname, search} = new URL(response.getResponseHeader("Location"), folder);
	Object.assign(job, {url: pathname + search, sent: 0, stored: 0});
	saveRecord(job, response);
	return 0;
}
