
const byID = id => document.getElementById(id), controls = byID("write");
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const announce = text => byID("outcome").textContent = text;

// As in the listing, a character that would reorder or break the line is written as its code point.
const printable = name => name.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, c => `[U+${c.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}]`);
const quoted = name => `“${printable(name)}”`;

// A path is a list of names beneath the page's folder.
const urlOf = path => "./" + path.map(encodeURIComponent).join("/");

// A request is given up after this many milliseconds without progress. The answer may have to wait for a disk.
const sendTimeout = 60_000, answerTimeout = 600_000;

// The status of a RequestError is 0 if there was no answer.
class RequestError extends Error {
	constructor(request) {
		super(request.status ? causeOf(request) : "The server cannot be reached.");
		this.status = request.status;
		this.retryAfter = 1000 * request.getResponseHeader("Retry-After") || 0;
	}
}

const usualCauses = {403: "You may not do this.", 404: "It is no longer there.", 413: "The file is too large."};

// The server's errors read "409 Conflict: the cause.", and a proxy's or an operator's may be whole pages.
function causeOf(request) {
	const isText = request.getResponseHeader("Content-Type")?.startsWith("text/plain");
	const cause = isText && request.responseText.slice(0, 500).replace(/^\d{3} [^:\n]*:?/, "").trim();
	if (request.status === 401) {
		return "You are no longer signed in. Sign in in another tab, and try again.";
	}
	return cause ? cause[0].toUpperCase() + cause.slice(1) : usualCauses[request.status] ?? `The server answered with status ${request.status}.`;
}

// It uses XMLHttpRequest, since fetch does not tell how much of a body has been sent.
function send(method, url, {headers, body, signal, onProgress} = {}) {
	return new Promise((resolve, reject) => {
		signal?.throwIfAborted();
		const request = new XMLHttpRequest(), abort = () => request.abort();
		let timer;
		const watch = sent => {
			clearTimeout(timer);
			timer = setTimeout(abort, sent < body?.size ? sendTimeout : answerTimeout);
		};
		request.open(method, url);
		Object.entries({Accept: "text/plain", ...headers}).forEach(([name, value]) => request.setRequestHeader(name, value));
		request.upload.onprogress = event => {
			watch(event.loaded);
			onProgress?.(event.loaded);
		};
		request.onloadend = () => {
			clearTimeout(timer);
			signal?.removeEventListener("abort", abort);
			if (request.status >= 200 && request.status < 300) {
				resolve(request);
			} else {
				reject(new RequestError(request));
			}
		};
		signal?.addEventListener("abort", abort);
		watch(0);
		request.send(body);
	});
}

// orNull gives null for a request that is refused with one of the statuses.
const orNull = (request, ...statuses) => request.catch(error => statuses.includes(error.status) ? null : Promise.reject(error));
