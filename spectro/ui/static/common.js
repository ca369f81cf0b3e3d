// What the Review and Explore screens share. Gradio provides `element`, `props` and `server`.
const ui = Object.fromEntries([...element.querySelectorAll("[data-id]")].map((node) => [node.dataset.id, node]));
const project = new URLSearchParams(location.search).get("project") || props.value;

function openTab(name) {
  [...document.querySelectorAll("#tabs [role=tab]")].find((tab) => tab.textContent.trim() === name)?.click();
}

function randomId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

// The user's text goes in through textContent alone.
function make(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Rebuilding on every poll would close an open menu, or swallow a click.
function fill(node, key, build) {
  if (node.filledWith === (node.filledWith = JSON.stringify(key))) return;
  const { value } = node;
  node.replaceChildren(...build());
  if ([...(node.options ?? [])].some((option) => option.value === value)) node.value = value;
}
