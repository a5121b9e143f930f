// Text reaches the page only through text nodes and the title property, so it is never read as markup.
// The server counts positions in code points, hence Array.from.

const EXAMPLE = "The c\u043emmittee rev\u200biewed the prop\u03bfsal and f\u043eund it\u2002s\u043eund. Caf\u00e9 owners agre\u0435d.";
const INVISIBLE = /^[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]$/u;
const MOST_MARKS = 5000;

const byId = (id) => document.getElementById(id);
const codeOf = (character) => `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function ask(endpoint, body) {
  const token = byId("token").value.trim();
  const reply = await fetch(endpoint, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(token && { "X-Untamper-Token": token }) },
    body: body && JSON.stringify(body),
    credentials: "omit",
  });
  if (reply.status === 401) {
    byId("token-field").hidden = false;
    throw new Error("This proxy needs its client token.");
  }
  const answer = await reply.json();
  if (!reply.ok) throw new Error(answer.error);
  return answer;
}

function nameOf(characters, names) {
  return characters.map((character) => `${codeOf(character)} ${names[codeOf(character)] || "(no name)"}`).join(", ");
}

// A mark for each character of a change. An insertion has none, and gets a caret.
function marks(characters, change, names) {
  const kind = change.defense ? "swapped" : "doubtful";
  if (!characters.length) return [element("mark", { className: kind, title: "Something was missing here" }, "\u2038")];
  return characters.map((character) => {
    const title = nameOf([character], names);
    return INVISIBLE.test(character)
      ? element("mark", { className: "invisible", title }, codeOf(character))
      : element("mark", { className: kind, title }, character);
  });
}

function showMarked(characters, changes, names) {
  const shown = document.createDocumentFragment();
  let position = 0;
  for (const change of changes) {
    if (shown.childNodes.length > 2 * MOST_MARKS) break;
    if (change.start < position) continue;
    const end = Math.min(change.end, change.start + MOST_MARKS);
    shown.append(characters.slice(position, change.start).join(""));
    shown.append(...marks(characters.slice(change.start, end), change, names));
    position = end;
  }
  shown.append(characters.slice(position).join(""));
  byId("marked").replaceChildren(shown);
}

function showTable(characters, changes, names) {
  const kinds = new Map();
  for (const change of changes) {
    const found = [...new Set(characters.slice(change.start, change.end))].slice(0, 24);
    const key = JSON.stringify([found, change.replacement]);
    if (!kinds.has(key)) kinds.set(key, { found, change, times: 0 });
    kinds.get(key).times += 1;
  }
  const rows = [...kinds.values()].sort((a, b) => b.times - a.times).slice(0, MOST_MARKS).map(({ found, change, times }) => {
    const becomes = change.defense ? { "": "(removed)", " ": "(a space)" }[change.replacement] : "(left: no sure repair)";
    const cells = [
      marks(found, change, names),
      [nameOf(found, names)],
      [typeof becomes === "string" ? becomes : change.replacement],
      [change.defense || ""],
      [String(times)],
    ];
    return element("tr", {}, ...cells.map((content) => element("td", {}, ...content)));
  });
  byId("changes").tBodies[0].replaceChildren(...rows);
  byId("changes").hidden = !rows.length;
}

function verdictOn({ tampered, edits, evidence }) {
  const count = `${edits.length} ${edits.length === 1 ? "edit" : "edits"}`;
  if (!tampered) return edits.length ? `No sign of tampering. ${count} tidied the text.` : "No sign of tampering.";
  const reasons = [...new Set(evidence.map((item) => item.reason.replace(/-(?!alike)/g, " ")))].join(", ");
  const hidden = evidence.filter((item) => item.hidden_text).map((item) => ` Hidden text: \u201c${item.hidden_text}\u201d`);
  return `Tampered with: ${reasons}. ${count}.${hidden.join("")}`;
}

function show(received, cleaned, scores) {
  const characters = Array.from(received);
  const changes = [...cleaned.edits, ...cleaned.doubtful].sort((a, b) => a.start - b.start);
  showMarked(characters, changes, cleaned.names);
  showTable(characters, changes, cleaned.names);
  byId("restored").textContent = cleaned.text;
  byId("verdict").textContent = verdictOn(cleaned);
  byId("verdict").classList.toggle("tampered", cleaned.tampered);
  for (const [stage, score] of Object.entries(scores ?? {})) {
    byId(`score-${stage}`).textContent = score === null ? "too short" : score.toFixed(3);
  }
  byId("scores").hidden = !scores;
  byId("result").hidden = false;
}

async function restore() {
  const text = byId("text").value;
  show(text, await ask("clean", { text }));
}

async function attackAndScore() {
  const trial = await ask("trial", { text: byId("text").value, attack: byId("attack").value, rate: byId("rate").value / 100 });
  show(trial.attacked, trial.cleaned, trial.scores);
}

async function describeProxy() {
  const about = await ask("about");
  byId("detector").textContent = about.detector;
  byId("attack").replaceChildren(...about.attacks.map((name) => element("option", {}, name)));
  byId("trial").hidden = !about.detector;
}

function reporting(action) {
  return async (event) => {
    const control = event?.currentTarget ?? {};
    control.disabled = true;
    byId("error").hidden = true;
    try {
      await action();
    } catch (error) {
      byId("error").textContent = error.message;
      byId("error").hidden = false;
      byId("result").hidden = true;
    } finally {
      control.disabled = false;
    }
  };
}

function copyRestored() {
  // The clipboard is offered only on HTTPS and localhost. Elsewhere the text is left selected.
  getSelection().selectAllChildren(byId("restored"));
  navigator.clipboard?.writeText(byId("restored").textContent);
}

byId("restore").onclick = reporting(restore);
byId("try").onclick = reporting(attackAndScore);
byId("token").onchange = reporting(describeProxy);
byId("copy").onclick = copyRestored;
byId("example").onclick = reporting(() => {
  byId("text").value = EXAMPLE;
  return restore();
});
reporting(describeProxy)();
