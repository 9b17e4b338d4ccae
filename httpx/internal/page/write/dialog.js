
const dialog = document.querySelector("dialog"), nameField = byID("new-name"), forAll = byID("for-all").firstChild;
let lastDialog = Promise.resolve(), afterClose;

// The listing's keys do not apply in the dialog.
dialog.addEventListener("keydown", event => event.stopPropagation());
byID("decline").onclick = dialog.oncancel = closeDialog;
dialog.onclose = () => dialog.open || closeDialog();

// The close event comes only with the next frame, and keys that are pressed before that would be lost.
function closeDialog() {
	dialog.close();
	afterClose?.();
	afterClose = null;
}

// inTurn calls open when every earlier dialog has closed.
const inTurn = open => lastDialog = lastDialog.then(open, open);

// ask resolves to true if the user has accepted and act has succeeded. An error of act is shown, and the dialog
// stays open. With a name, which may be empty, the dialog has a field, and act gets its value.
function ask({question, explanation = "", name, accept, decline = "Cancel", dangerous, offersForAll, act}) {
	const place = focusPlace();
	Object.entries({question, explanation, accept, decline, refusal: ""}).forEach(([id, text]) => byID(id).textContent = text);
	byID("accept").className = dangerous ? "danger" : "primary";
	byID("for-all").hidden = !offersForAll;
	forAll.checked = false;
	nameField.hidden = nameField.disabled = name === undefined;
	nameField.value = name ?? "";
	dialog.showModal();
	(nameField.hidden ? byID("decline") : nameField).focus();
	nameField.setSelectionRange(0, nameField.value.replace(/(?!^)\.[^.]*$/, "").length);

	let attempt = false;
	dialog.onsubmit = event => {
		event.preventDefault();
		if (!dialog.ariaBusy) {
			attempt = runAction(act);
		}
	};
	return new Promise(resolve => afterClose = async () => {
		restoreFocus(place);
		resolve(await attempt);
	});
}

async function runAction(act) {
	dialog.ariaBusy = "true";
	byID("refusal").textContent = "";
	try {
		await act?.(nameField.value);
		closeDialog();
		return true;
	} catch (error) {
		byID(dialog.open ? "refusal" : "outcome").textContent = error.message;
		return false;
	} finally {
		dialog.ariaBusy = null;
	}
}
